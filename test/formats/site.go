package formats

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/centre"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
	"github.com/reckon/reckon/test/sim"
)

// A site is a node that has the story's rules, on a clock that stands still.
type site struct {
	*node.Node
	now    atomic.Int64
	ledger *ledger.Ledger
	store  ledger.Store
}

func openSite(disk *sim.Disk, now time.Time) (_ *site, err error) {
	s := &site{}
	s.now.Store(now.UnixMilli())
	options := sim.Roomy(disk)
	options.Config, options.Now = rules(), func() time.Time { return time.UnixMilli(s.now.Load()) }
	options.OnOpen = func(l *ledger.Ledger, store ledger.Store) { s.ledger, s.store = l, store }
	s.Node, err = standalone.Open(options)
	return s, err
}

// told returns a new site to which the story has happened. Given records, it
// takes those in place of the loggable chapters.
func told(ctx context.Context, disk *sim.Disk, records [][]byte) (*site, error) {
	s, err := openSite(disk, dayOne)
	if err != nil {
		return nil, err
	}
	for _, c := range story() {
		if err = s.moveTo(c.at); c.loggable() && records != nil {
			err, records = errors.Join(err, s.send(ctx, records[0])), records[1:]
		} else {
			s.Do(ctx, c.ops)
		}
		if err == nil && c.then != nil {
			err = c.then(s, ctx)
		}
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// moveTo sweeps at once, so that the cells do not depend on when the node would have.
func (s *site) moveTo(now time.Time) error {
	s.now.Store(now.UnixMilli())
	return sim.Finish(s.Node, op.Sweep)
}

func (s *site) send(ctx context.Context, record []byte) error {
	return s.Engine().(centre.Engine).Upstream().Send(ctx, 0, record)
}

func (s *site) hearFromRelay(ctx context.Context) error { return s.send(ctx, relayed().Encode()) }

// noteRestore leaves the cell that a restore would, at the story's time.
func (s *site) noteRestore(ctx context.Context) error {
	mark := count.RestoredAt(dayTwo)
	return s.ledger.Transact(ctx, true, func(cells ledger.Cells, _ int64, _ *op.Error) { cells.Put(mark.Name, mark.Value) })
}

// cells returns all that the site holds, in order.
func (s *site) cells(ctx context.Context) ([]cell.Cell, error) {
	if err := s.Checkpoint(ctx); err != nil {
		return nil, err
	}
	list, err := s.store.Range([]byte{byte(cell.First)}, []byte{byte(cell.End)}, math.MaxInt)
	return slices.Collect(list.All()), err
}

func sorted(cells []cell.Cell) cell.Sorted {
	var list cell.List
	for _, c := range cells {
		list = list.Append(c.Name, c.Value)
	}
	return cell.Sort(list)
}
