package relay

import (
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

// maxResolvedBytes bounds the cells that a server gathers for one read.
const maxResolvedBytes = 128 << 20

// Resolve is a server's side of a read. It returns the marks, the decisions, and
// just the cells that the probes read. Those have been checked and have their rules.
func Resolve(ctx context.Context, upstream Upstream, partition int, rules *config.Config, read *wire.Read, probes []wire.Probe) (wire.Cells, error) {
	r := resolver{draft: draft.New(rules), read: read, probes: probes}
	r.findFollowed()
	r.wants.Reserve(len(probes))
	base, position := &draft.Base{}, read.Floor
	for round := range maxRounds {
		var used *draft.Wants // the first round only finds what to read
		if round > 0 {
			used = &draft.Wants{}
			used.Reserve(len(probes))
		}
		if r.rehearse(base, used) && round > 0 {
			query := used.Query()
			return wire.Cells{Position: position, Query: query, Answer: base.Answer(query)}, nil
		}
		query := r.wants.Query()
		if err := withinLimit(query); err != nil {
			return wire.Cells{}, err
		}
		reading, err := upstream.Read(ctx, partition, query, position)
		if err != nil {
			return wire.Cells{}, err
		}
		if reading.Failure != nil {
			return wire.Cells{}, reading.Failure
		}
		if base, position = (&draft.Base{}), reading.Position; base.Add(query, reading.Answer) > maxResolvedBytes {
			return wire.Cells{}, errTooMuch
		}
	}
	return wire.Cells{}, errRestless
}

var errTooMuch = op.Errorf(op.TooLarge, "the read needs over %d MiB of cells; ask for fewer keys at a time", maxResolvedBytes>>20)

func withinLimit(query cell.Query) error {
	if len(query.Names) > maxResolvedBytes/viewBytes {
		return errTooMuch
	}
	return nil
}

type resolver struct {
	draft  *draft.Draft
	read   *wire.Read
	probes []wire.Probe
	// followed marks the probes that have a later one on their key. Only their changes need keeping.
	followed []bool
	// wants only grows. Some of it was wanted on a wrong guess, and may be another key's.
	wants draft.Wants
}

func (r *resolver) findFollowed() {
	r.followed = make([]bool, len(r.probes))
	seen := make(map[uint64]bool, len(r.probes))
	for i := range slices.Backward(r.probes) {
		hash := xxhash.Sum64(r.probes[i].Key)
		r.followed[i], seen[hash] = seen[hash], true
	}
}

// rehearse runs the probes as their relay will, each key on a sheet of its
// own. It adds what they read to used, and reports whether the base had it all.
func (r *resolver) rehearse(base *draft.Base, used *draft.Wants) (whole bool) {
	whole = true
	note := func(name []byte) []byte {
		r.wants.Name(name)
		used.Name(name)
		value, _ := base.Cell(name)
		return count.NoteIn(value)
	}
	marks := map[wire.WriterID]int64{}
	for _, writer := range r.read.Marks {
		marks[writer] = wire.MarkIn(note(markName(writer)))
	}
	for _, b := range r.read.Decisions {
		note(decisionsName(b))
	}

	r.draft.Record(used)
	sheets, unit := map[string]*draft.Sheet{}, make([]op.Op, 1)
	unchanged := &draft.Sheet{Base: base}
	var bare config.Rule
	for i := range r.probes {
		probe := &r.probes[i]
		if in := probe.Batch; in.Sequence != 0 && in.Sequence <= marks[in.Writer] {
			continue
		}
		sheet := sheets[string(probe.Key)]
		if sheet == nil && !r.followed[i] {
			sheet = unchanged
		} else if sheet == nil {
			sheet = &draft.Sheet{Base: base}
			sheets[string(probe.Key)] = sheet
		}
		if unit[0] = probe.Op; probe.Bare && probe.Code.IsWrite() {
			draft.Strip(&unit[0], &bare)
		}
		whole = r.draft.Try(sheet, &r.wants, unit, r.read.Now) && whole
		if r.followed[i] {
			r.draft.Keep()
		}
	}
	return whole
}
