package relay

import (
	"context"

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
	plans, room := map[*key]plan{}, op.MaxRequestOps
	for _, v := range gang {
		for _, t := range v.todo {
			if draft.SeesStripped(t.Op) {
				plans[t.key] = plan{deep: true}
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
		for _, t := range v.todo {
			if t.Code.IsWrite() && !commutes(t.Op) {
				continue
			}
			planned := plans[t.key]
			if len(t.key.own) > 0 && !planned.begun {
				plans[t.key] = plan{planned.deep, true}
				t.key.eachProbe(t.Rule, func(write op.Op, in *batch) { add(write, in.id(), planned.deep) })
			}
			add(*t.Op, wire.BatchID{}, planned.deep)
		}
	}
	return probes
}

// eachProbe visits the ops that a server must run to read what this relay will.
// Any write to a hash may be the one that moves its fields to cells of their own.
func (k *key) eachProbe(rule *config.Rule, visit func(op.Op, *batch)) {
	var write op.Op
	for i := range k.own {
		if o := &k.own[i]; o.start != hidden {
			if o.read(&write, rule); o.needy || write.Kind == op.Hash {
				visit(write, o.batch)
			}
		}
	}
}
