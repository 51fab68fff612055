package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/upkeep"
)

// A Verdict says what is to stand in a held row. The words are stored.
type Verdict string

const (
	// KeepBoth adds to the key whatever the row has that reckon has not counted.
	KeepBoth Verdict = "both"
	// KeepRow gives the key the row's count.
	KeepRow Verdict = "row"
	// KeepTotal overwrites the row.
	KeepTotal Verdict = "total"
)

const (
	isHeld = "reason IN ('unknown', 'restored', 'edited', 'expired')"
	// settlePatience is how long Settle waits without any row being settled.
	settlePatience = time.Minute
	settlePoll     = 200 * time.Millisecond
)

// Settle passes a verdict on the held rows of some keys, or with none on all,
// and waits for a server to carry it out. It returns how many rows it was passed on, and how many of them are still held.
func Settle(ctx context.Context, m *config.Mirror, verdict Verdict, keys []string) (passed, left int64, err error) {
	if m.Visitors && verdict != KeepTotal {
		return 0, 0, errors.New("a number cannot be added to visitors, so only the total can be kept")
	}
	d, err := openPrepared(ctx, m)
	if err != nil {
		return 0, 0, err
	}
	defer d.pool.Close()
	chosen, args := "TRUE", []any(nil)
	if len(keys) > 0 {
		ids := make([]string, len(keys))
		for i, key := range keys {
			if !m.Covers([]byte(key)) {
				return 0, 0, fmt.Errorf("%q is not a key under the mirror's prefix, %q", key, m.Prefix)
			}
			ids[i] = key[len(m.Prefix):]
		}
		chosen, args = d.ownIDIn(ids)
	}
	chosen, args = chosen+" AND mirror = ? AND "+isHeld, append(args, d.mirror)
	count := func(condition string) (n int64, err error) {
		err = d.query(ctx, "SELECT COUNT(*) FROM reckon_mirror_problems WHERE "+chosen+condition, args, list(&n), nil)
		return n, err
	}

	if passed, err = count(""); err != nil {
		return 0, 0, err
	}
	if _, err := d.exec(ctx, "UPDATE reckon_mirror_problems SET verdict = ? WHERE "+chosen, slices.Concat(list(string(verdict)), args)...); err != nil {
		return 0, 0, err
	}
	for waiting, since := passed, time.Now(); waiting > 0; {
		// This makes a pass due.
		if _, err := d.exec(ctx, "UPDATE reckon_mirrors SET synced_at = 0 WHERE mirror = ?", d.mirror); err != nil {
			return 0, 0, err
		}
		upkeep.Sleep(ctx, settlePoll)
		switch still, err := count(" AND verdict <> ''"); {
		case err != nil:
			return 0, 0, err
		case still < waiting:
			waiting, since = still, time.Now()
		case time.Since(since) > settlePatience:
			return 0, 0, fmt.Errorf("no server has settled a row in %v; the next to run this mirror will settle the %d that are waiting", settlePatience, still)
		}
	}
	left, err = count("")
	return passed, min(left, passed), err
}

func openPrepared(ctx context.Context, m *config.Mirror) (*database, error) {
	d, err := openDatabase(m, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	if err := d.prepare(ctx); err != nil {
		d.pool.Close()
		return nil, err
	}
	return d, nil
}

type judged struct {
	problem
	verdict Verdict
}

// settle carries out the verdicts. A crash in the middle only makes it set the same baselines again.
func (p *pass) settle(ctx context.Context) error {
	for {
		var one judged
		var page []judged
		err := p.db.query(ctx, fmt.Sprintf(`SELECT %s, verdict FROM reckon_mirror_problems
			WHERE verdict IN ('both', 'row', 'total') AND mirror = ? AND %s LIMIT %d`, problemColumns, isHeld, statementRows),
			list(p.db.mirror), append(one.columns(), &one.verdict), func() { page = append(page, one) })
		if err != nil || len(page) == 0 {
			return err
		}
		if err := p.settlePage(ctx, page); err != nil {
			return err
		}
	}
}

// settleKeys gives the keys what their verdicts say, and returns the rows' counts for those that took it.
func (p *pass) settleKeys(ctx context.Context, page []judged, ids []string) (accepted []total, err error) {
	kinds, err := p.counts.kinds(ctx, ids)
	if err != nil {
		return nil, err
	}
	var ops []op.Op
	var rows []total
	for i, j := range page {
		o := op.Op{Code: op.Cover, Key: p.counts.key(j.id), Visitor: []byte(p.Name), Amount: j.keepBoth}
		switch {
		case j.verdict == KeepTotal:
			o.Code, o.Flags, o.Amount = op.Repost, op.Lower, 0
		// Cover would make a counter of a missing key, unless that has expired and left its kind behind.
		case j.reason != Expired && hasMembers(kinds[i]):
			p.logger.Warn("cannot give a key its row's count: sets and sketches take only --keep total", "key", o.Key)
			continue
		case j.reason != Expired && kinds[i] == op.Any:
			p.logger.Warn("cannot give a key its row's count: no key shows that the prefix is one of counters; add 0 to any, and settle again", "key", o.Key)
			continue
		case j.verdict == KeepRow:
			o.Amount = j.keepRow
		}
		ops, rows = append(ops, o), append(rows, total{ID: j.id, Value: j.inRow})
	}
	if len(ops) > 0 {
		p.counts.node.Do(ctx, ops)
	}
	for i, o := range ops {
		switch {
		case o.Err == nil:
			accepted = append(accepted, rows[i])
		case slices.Contains([]op.Reason{op.Unavailable, op.Pending, op.Full}, o.Err.Reason):
			return nil, fmt.Errorf("the counts: %w", o.Err)
		default:
			p.logger.Warn("cannot give a key its row's count", "key", o.Key, "error", o.Err)
		}
	}
	return accepted, nil
}

func (p *pass) settlePage(ctx context.Context, page []judged) error {
	all := make([]string, len(page))
	for i, j := range page {
		all[i] = j.id
	}
	accepted, err := p.settleKeys(ctx, page, all)
	if err != nil {
		return err
	}
	if err := p.counts.node.Flush(ctx); err != nil {
		return err
	}
	version, err := p.deal(ctx)
	if err != nil {
		return err
	}
	// From here on the rows' counts pass for the mirror's own, which it may overwrite.
	return p.db.transaction(ctx, func(ctx context.Context, s session) error {
		if err := p.db.putRecords(ctx, s, version, accepted); err != nil {
			return err
		}
		if err := p.db.dropProblems(ctx, s, version, idsOf(accepted)); err != nil {
			return err
		}
		condition, args := s.ownIDIn(all)
		_, err := s.exec(ctx, "UPDATE reckon_mirror_problems SET verdict = '' WHERE "+condition+" AND mirror = ?", append(args, p.db.mirror)...)
		return err
	})
}
