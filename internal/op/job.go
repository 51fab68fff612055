package op

import (
	"time"

	"github.com/reckon/reckon/internal/config"
)

const (
	// PruneInterval is the pause between walks over all request ids.
	PruneInterval = 30 * time.Minute
	// FirstPrune comes sooner, or a process that is often restarted would never get to one.
	FirstPrune = PruneInterval / 10
)

// Unhurried is the rule of a node's own ops: no one waits for them to be on disk.
var Unhurried = &config.Rule{Class: config.Buffered}

// A Job is a long piece of upkeep, which is done a round at a time.
type Job struct {
	Code Code
	// Cursor is where the next round goes on from.
	Cursor []byte
}

// Round does the next round by calling run.
func (j *Job) Round(run func([]Op)) (Result, error) {
	ops := []Op{{Code: j.Code, Field: j.Cursor, Rule: Unhurried}}
	if run(ops); ops[0].Err != nil {
		return Result{}, ops[0].Err
	}
	if ops[0].Listing != nil {
		j.Cursor = ops[0].Listing.Next
	}
	return ops[0].Result, nil
}

// Finish does rounds until no more work is ready.
func (j *Job) Finish(run func([]Op)) error {
	for {
		if result, err := j.Round(run); !result.Found {
			return err
		}
	}
}
