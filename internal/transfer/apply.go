package transfer

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/op"
)

const (
	batchVersion = 1
	// MaxBatchRows bounds the memory of one Apply.
	MaxBatchRows = 4096
	// maxProblems is how many refused rows are named.
	maxProblems = 20
)

// A batch is this as a line of JSON, and then rows.
type batchHead struct {
	Version int  `json:"version"`
	DryRun  bool `json:"dry_run,omitzero"`
	Replace bool `json:"replace,omitzero"`
	// Export is set if the rows come from one.
	Export *exportHead `json:"export,omitzero"`
}

func (h batchHead) with(rows []byte) (batch []byte, _ error) {
	h.Version = batchVersion
	text, err := json.Marshal(h)
	return slices.Concat(text, []byte("\n"), rows), err
}

// A Tally says what became of some rows, or in a dry run what would.
type Tally struct {
	Changed   int64 `json:"changed"`
	Unchanged int64 `json:"unchanged"`
	// Lower counts the numbers that were left as they are, since an earlier import brought more,
	// and the members that were left out, since they have been removed after one.
	Lower int64 `json:"lower"`
	// Own counts the rows of an export that were left out, since the server counted their keys itself.
	Own     int64 `json:"own"`
	Refused int64 `json:"refused"`
	// Problems are the first of the refused rows.
	Problems []Problem `json:"problems,omitempty"`
}

// A Problem is why the server refuses a row.
type Problem struct {
	Line   int64  `json:"line"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

var tries = map[op.Code]op.Code{op.Baseline: op.TryBaseline, op.Load: op.TryLoad, op.LoadMemory: op.TryLoadMemory}

// A workspace is the megabyte that a batch's ops take, which is worth using again.
type workspace struct {
	ops   [MaxBatchRows]op.Op
	lines [MaxBatchRows]int64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Apply is the server's half of an import. After an error some rows may have
// been applied, and it is harmless to send the batch again.
func Apply(ctx context.Context, node Node, batch []byte) (Tally, *op.Error) {
	text, rows, _ := bytes.Cut(batch, []byte("\n"))
	var head batchHead
	if json.Unmarshal(text, &head) != nil || head.Version != batchVersion || head.Export != nil && head.Export.check() != nil {
		return Tally{}, op.Errorf(op.Invalid, "the body is not a batch of version %d; use the reckon import of the server's own version", batchVersion)
	}
	space := workspaces.Get().(*workspace)
	defer workspaces.Put(space)
	ops, err := space.read(rows)
	if err != nil {
		return Tally{}, err
	}

	var flags op.Flags
	var stamp int64
	if head.Replace {
		flags |= op.Lower
	}
	if head.Export != nil {
		own, err := joinLineage(ctx, node, head.Export.Sources, head.DryRun)
		if err != nil {
			return Tally{}, err
		}
		if own {
			flags, stamp = flags|op.IfAbsent, head.Export.ExportedAt
		}
	}
	for i := range ops {
		o := &ops[i]
		if o.Flags, o.Expected = o.Flags|flags, stamp; head.DryRun {
			o.Code = tries[o.Code]
		}
	}
	node.Do(ctx, ops)
	return tallyOf(ops, space.lines[:])
}

func (w *workspace) read(rows []byte) (ops []op.Op, _ *op.Error) {
	for ops = w.ops[:0]; len(rows) > 0; {
		row, rest, err := nextRow(rows)
		switch {
		case err != nil:
			return nil, op.Errorf(op.Invalid, "%v", err)
		case len(ops) == MaxBatchRows:
			return nil, op.Errorf(op.TooLarge, "the batch has over %d rows", MaxBatchRows)
		}
		w.lines[len(ops)] = row.Line
		ops, rows = append(ops, row.op()), rest
		if err := checkOp(&ops[len(ops)-1]); err != nil {
			return nil, op.Errorf(err.Reason, "line %d: %s", row.Line, err.Detail)
		}
	}
	return ops, nil
}

func tallyOf(ops []op.Op, lines []int64) (t Tally, _ *op.Error) {
	for i := range ops {
		switch o := &ops[i]; {
		case o.Err != nil && isPassing(o.Err):
			// The rows before it may have gone in.
			return t, &op.Error{Reason: o.Err.Reason, Detail: o.Err.Detail, OutcomeUnknown: o.Code.IsWrite()}
		case o.Err != nil:
			if t.Refused++; len(t.Problems) < maxProblems {
				t.Problems = append(t.Problems, Problem{lines[i], string(o.Err.Reason), o.Err.Detail})
			}
		case o.Changed:
			t.Changed++
		case o.Found && o.Flags.Has(op.IfAbsent):
			t.Own++
		case !o.Found || len(o.Visitor) == 0 && o.Prior <= o.Amount:
			t.Unchanged++
		default:
			t.Lower++
		}
	}
	return t, nil
}
