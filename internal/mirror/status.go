package mirror

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/node"
)

// unconsumedAfter is the age at which a queued message is a problem.
const unconsumedAfter = time.Minute

// Status returns how each mirror stands. It does not wait for a server.
func (set *Mirrors) Status() []node.MirrorStatus {
	var all []node.MirrorStatus
	for _, m := range set.all {
		m.mu.Lock()
		status := m.status
		if m.failure != nil {
			status.Problem = m.failure.Error()
		}
		m.mu.Unlock()
		all = append(all, status)
	}
	return all
}

// refreshStatus keeps the last status through an outage, which the passes report.
func (m *mirror) refreshStatus(ctx context.Context) (time.Duration, error) {
	started := time.Now()
	if status, err := m.readStatus(ctx); err == nil {
		m.mu.Lock()
		before := m.status.Unwritten
		m.status = status
		m.mu.Unlock()
		for _, rows := range status.Unwritten {
			if !slices.ContainsFunc(before, func(old node.UnwrittenRows) bool { return old.Reason == rows.Reason }) {
				m.logger.Warn("leaving rows as they are", "reason", rows.Reason, "rows", rows.Rows, "key", rows.Key, "detail", rows.Detail, "advice", rows.Advice)
			}
		}
	}
	// Counting a million problems takes a while, and must not keep the database busy.
	return min(max(min(m.Every, lookInterval), 20*time.Since(started)), time.Minute), nil
}

func (m *mirror) readStatus(ctx context.Context) (status node.MirrorStatus, err error) {
	h, err := m.db.head(ctx)
	if err != nil {
		return status, err
	}
	if status.Name = m.Name; h.syncedAt != 0 {
		status.LastSync = time.UnixMilli(h.syncedAt).UTC()
	}
	var oldest time.Duration
	if status.Queued, oldest, err = m.db.queued(ctx); err != nil {
		return status, err
	}
	if oldest > unconsumedAfter {
		status.Problem = fmt.Sprintf("a message has been in the queue for %v; is reckon sync running?", oldest.Round(time.Second))
	}
	var rows node.UnwrittenRows
	err = m.db.query(ctx, "SELECT reason, COUNT(*) FROM reckon_mirror_problems WHERE mirror = ? GROUP BY reason ORDER BY reason",
		list(m.db.mirror), list(&rows.Reason, &rows.Rows), func() { status.Unwritten = append(status.Unwritten, rows) })
	for i := 0; err == nil && i < len(status.Unwritten); i++ {
		rows := &status.Unwritten[i]
		err = m.db.query(ctx, "SELECT id, detail FROM reckon_mirror_problems WHERE mirror = ? AND reason = ? ORDER BY id LIMIT 1",
			list(m.db.mirror, rows.Reason), list(&rows.Key, &rows.Detail), nil)
		rows.Key, rows.Advice = m.Prefix+rows.Key, m.advice(ctx, Reason(rows.Reason), rows.Key)
	}
	return status, err
}

// takesOnlyTotal is false if the counts cannot be asked.
func (m *mirror) takesOnlyTotal(ctx context.Context, id string) bool {
	if m.Visitors {
		return true
	}
	kinds, err := m.counts.kinds(ctx, []string{id})
	return err == nil && hasMembers(kinds[0])
}

// advice is for the rows with a reason, of which one has the id.
func (m *mirror) advice(ctx context.Context, reason Reason, id string) string {
	switch {
	case reason.held() && m.takesOnlyTotal(ctx, id):
		return fmt.Sprintf("to overwrite them: reckon mirror settle %s --keep total --config FILE", m.Name)
	case reason == Expired:
		return fmt.Sprintf("their keys have expired; to count on from the rows, set no more TTLs, and run: reckon mirror settle %s --keep both --config FILE", m.Name)
	case reason.held():
		return fmt.Sprintf("to add them to the totals: reckon mirror settle %s --keep both --config FILE", m.Name)
	case reason == Refused:
		return "widen the column or lift the constraint, and they catch up by themselves"
	case reason == Locked:
		return "they catch up by themselves"
	case reason == NoRow:
		return "insert the rows or delete the keys"
	case reason == Merged:
		return "spell each id in its key exactly as in its row, and delete the other keys"
	}
	return "a hash needs field, and other keys must do without; visitors are those of a counter or a field"
}

// Unwritten calls each, in the order of the keys, for every row that a mirror has left as it is.
func Unwritten(ctx context.Context, m *config.Mirror, each func(key string, reason Reason, detail string)) error {
	d, err := openPrepared(ctx, m)
	if err != nil {
		return err
	}
	defer d.pool.Close()
	for last := (problem{}); ; {
		var page []problem
		err := d.query(ctx, fmt.Sprintf("SELECT %s FROM reckon_mirror_problems WHERE mirror = ? AND id > ? ORDER BY id LIMIT %d", problemColumns, pageKeys),
			list(d.mirror, append([]byte{}, last.id...)), last.columns(), func() { page = append(page, last) })
		if err != nil || len(page) == 0 {
			return err
		}
		for _, p := range page {
			each(m.Prefix+p.id, p.reason, p.detail)
		}
	}
}
