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

const (
	// maxProbeBytes keeps a read well within a request's limit. The ops past it wait for another round.
	maxProbeBytes = op.MaxRequestBytes / 2
	// maxDecisions is how many batches' decisions one read asks for.
	maxDecisions = 64
	// maxResolvedBytes bounds the cells that a server gathers for one read.
	maxResolvedBytes = 128 << 20
)

// askByOps tells a server what this relay is going to run, for it to do the same and see what that reads.
func (p *partition) askByOps(writers []wire.WriterID, _ *draft.Wants, gang []*visit) request {
	read := &wire.Read{Floor: p.floor, Now: p.relay.options.Now().UnixMilli(), Marks: writers, Probes: p.probes(gang)}
	for _, b := range p.outbox.batches {
		if !b.sealed || len(read.Decisions) == maxDecisions {
			break
		}
		if len(b.decisions) > 0 {
			read.Decisions = append(read.Decisions, b.id())
		}
	}
	return func(ctx context.Context) (cells wire.Cells, partly, err error) {
		cells, err = p.relay.options.Server.Fetch(ctx, p.number, read)
		return cells, nil, err
	}
}

// probes lists a gang's ops, each key's after those own writes that may need cells of their own.
func (p *partition) probes(gang []*visit) (probes []byte) {
	type plan struct{ deep, begun bool }
	plans, room := map[string]plan{}, op.MaxRequestOps
	for _, v := range gang {
		for _, o := range v.todo {
			if draft.SeesStripped(o) {
				plans[string(o.Key)] = plan{deep: true}
			}
		}
	}
	add := func(o op.Op, in wire.BatchID, deep bool) {
		if room--; room < 0 || len(probes) > maxProbeBytes {
			return
		}
		bare := !deep || mayRepeat(&o)
		if o.Code == op.Union || o.Code == op.View && bare {
			o.Visitor, o.Flags = nil, o.Flags&^op.Digested
		}
		if !o.Flags.Has(op.Digested) {
			count.Digest(&o)
		}
		probes = wire.AppendProbe(probes, &o, in, bare)
	}
	for _, v := range gang {
		for _, o := range v.todo {
			if o.Code.IsWrite() && !commutes(o) {
				continue
			}
			key := plans[string(o.Key)]
			if own := p.outbox.byKey[string(o.Key)]; own != nil && !key.begun {
				plans[own.key] = plan{key.deep, true}
				own.eachProbe(o.Rule, func(write op.Op, in *batch) { add(write, in.id(), key.deep) })
			}
			add(*o, wire.BatchID{}, key.deep)
		}
	}
	return probes
}

// eachProbe visits the ops that a server must run to read what this relay will.
// Any write to a hash may be the one that moves its fields to cells of their own.
func (own *ownOps) eachProbe(rule *config.Rule, visit func(op.Op, *batch)) {
	var write op.Op
	for i := range own.ops {
		if o := &own.ops[i]; o.start != hidden {
			if o.read(&write, rule); o.needy || write.Kind == op.Hash {
				visit(write, o.batch)
			}
		}
	}
}

// Resolve is a server's side of a read. It returns the marks, the decisions, and
// just the cells that the probes read. Those have been checked and have their rules.
func Resolve(ctx context.Context, upstream Upstream, partition int, rules *config.Config, read *wire.Read, probes []wire.Probe) (wire.Cells, error) {
	r := resolver{draft: draft.New(rules), read: read, probes: probes}
	r.findFollowed()
	base, position := &draft.Base{}, read.Floor
	for round := range maxRounds {
		used, whole := r.rehearse(base)
		if whole && round > 0 {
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

// rehearse runs the probes as their relay will, each key on a sheet of its own.
func (r *resolver) rehearse(base *draft.Base) (used *draft.Wants, whole bool) {
	used, whole = &draft.Wants{}, true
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
	return used, whole
}
