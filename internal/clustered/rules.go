package clustered

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
)

// A cluster has one set of rules, and stores it. A log replayed under other
// rules would give other counts, and a node with other classes would look for
// keys where they are not. Every head row carries the rules' version, so a
// process that sleeps through a change can write nothing after it.

// agreeOnRules makes the node's rules the cluster's, unless another process is still running with others.
func (e *engine) agreeOnRules(ctx context.Context) error {
	stored, err := e.storedRules()
	if err != nil {
		return err
	}
	e.options.Config = cmp.Or(e.options.Config, stored)
	// A change that was cut short has been drained already, but may have left keys anywhere.
	moving := e.instance.Changing
	if !e.instance.Changing {
		if bytes.Equal(stored.Encode(), e.options.Config.Encode()) {
			return nil
		}
		if err := e.awaitAlone(ctx); err != nil {
			return fmt.Errorf("the config is not the cluster's: %s. To change it, stop every process that has the old one; "+
				"the first to start with the new one then applies the rest of the log and stores it: %w", difference(stored, e.options.Config), err)
		}
		e.options.Logger.Info("changing the cluster's rules", "difference", difference(stored, e.options.Config))
		if err := e.drain(ctx, stored); err != nil {
			return fmt.Errorf("apply the rest of the log under the old rules: %w", err)
		}
		moving = movesKeys(stored, e.options.Config)
	}
	if err := e.changeRules(ctx, moving); err != nil {
		return fmt.Errorf("store the rules: %w", err)
	}
	return nil
}

func (e *engine) storedRules() (*config.Config, error) {
	if len(e.instance.Rules) == 0 {
		return config.Default(), nil
	}
	return config.Decode(e.instance.Rules)
}

// awaitAlone gives processes that have just been killed the time to be missed.
func (e *engine) awaitAlone(ctx context.Context) error {
	for deadline := time.Now().Add(missedAfter + announceInterval); ; upkeep.Sleep(ctx, announceInterval/4) {
		others, err := e.processes(ctx)
		if err != nil || len(others) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still running: %s", strings.Join(others, ", "))
		}
	}
}

// difference names one way in which two configs differ.
func difference(stored, given *config.Config) string {
	if !reflect.DeepEqual(stored.Sources(), given.Sources()) {
		return "the mirrors differ in a name, prefix, field, visitors or threshold"
	}
	for _, rule := range slices.Concat(stored.Rules(), given.Rules()) {
		old, now := stored.Rule([]byte(rule.Prefix)), given.Rule([]byte(rule.Prefix))
		switch {
		case old.Class != now.Class:
			return fmt.Sprintf("keys under %q are %s in the cluster, and %s here", rule.Prefix, old.Class, now.Class)
		case old.Prefix != now.Prefix || !slices.Equal(old.Settings(), now.Settings()):
			return fmt.Sprintf("the rule for %q differs", rule.Prefix)
		}
	}
	return fmt.Sprintf("the time zone is %s in the cluster, and %s here", stored.Calendar.Zone(), given.Calendar.Zone())
}

// movesKeys reports whether any key could have another space under the new rules.
func movesKeys(stored, given *config.Config) bool {
	return slices.ContainsFunc(slices.Concat(stored.Rules(), given.Rules()), func(rule *config.Rule) bool {
		old, now := stored.Rule([]byte(rule.Prefix)), given.Rule([]byte(rule.Prefix))
		if old.Class == config.Strong || now.Class == config.Strong {
			return old.Class != now.Class
		}
		return (old.MaxKeys > 0) != (now.MaxKeys > 0) || old.MaxKeys > 0 && old.Prefix != now.Prefix
	})
}

func (e *engine) drain(ctx context.Context, stored *config.Config) error {
	ends, err := e.log.Ends(ctx)
	w := e.workerWith(stored)
	for partition := 0; err == nil && partition < e.instance.Partitions; partition++ {
		err = w.Drain(ctx, partition, ends[partition])
	}
	return err
}

// changeRules brings the stored cells in line with the node's rules. Until it
// has ended the cluster is Changing, and whoever starts next does it again.
func (e *engine) changeRules(ctx context.Context, moving bool) error {
	e.instance.Rules, e.instance.Changing = e.options.Config.Encode(), true
	e.instance.RulesVersion++
	if err := e.db.SetInstance(ctx, e.instance); err != nil {
		return err
	}
	steps := []func(context.Context, sql.Space) error{e.adopt}
	if moving {
		steps = slices.Insert(steps, 0, e.seed, e.sweep, e.moveKeys)
	}
	for _, step := range steps {
		for _, space := range e.spaces() {
			if err := step(ctx, space); err != nil {
				return err
			}
		}
	}
	e.instance.Changing = false
	return e.db.SetInstance(ctx, e.instance)
}

func (e *engine) spaces() []sql.Space {
	spaces := []sql.Space{sql.Strong}
	for partition := range e.instance.Partitions {
		spaces = append(spaces, sql.Space(partition))
	}
	return spaces
}

func (e *engine) seed(ctx context.Context, space sql.Space) error {
	seed := count.Seed(int(space - sql.Strong))
	return e.rewrite(ctx, space, func(tx *sql.Tx) error {
		found, err := tx.Read(ctx, cell.Query{Names: [][]byte{seed.Name}})
		if err != nil || len(found.Values[0]) > 0 {
			return err
		}
		return tx.Write(ctx, cell.Sort(cell.List(nil).Append(seed.Name, seed.Value)))
	})
}

// rewrite changes cells in a transaction that leaves the space's position where it is.
func (e *engine) rewrite(ctx context.Context, space sql.Space, change func(*sql.Tx) error) error {
	tx, err := e.db.Lock(ctx, space)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit(ctx, tx.Head)
}

// sweep leaves a space with no cells that have lost their key.
func (e *engine) sweep(ctx context.Context, space sql.Space) error {
	keeper := e.keeperOf(space)
	defer keeper.Close()
	for job := (op.Job{Code: op.Sweep}); ; upkeep.Sleep(ctx, time.Millisecond) { // a sequel is due a millisecond later
		if result, err := job.Round(func(ops []op.Op) { keeper.Do(ctx, ops) }); !result.Changed && !result.Found {
			return err
		}
	}
}

func (e *engine) adopt(ctx context.Context, space sql.Space) error {
	keeper := e.keeperOf(space)
	defer keeper.Close()
	return (&op.Job{Code: op.Adopt}).Finish(func(ops []op.Op) { keeper.Do(ctx, ops) })
}
