package mirror

import "fmt"

// A Reason says why a row has been left as it is. The words are stored.
type Reason string

// The first four are rows that are held: each has a count that would be lost.
const (
	// Unknown is a count from before this reckon.
	Unknown Reason = "unknown"
	// Restored is a count that was written after the backup from which this reckon was restored.
	Restored Reason = "restored"
	// Edited is a count that someone else has changed since the mirror wrote it.
	Edited Reason = "edited"
	// Expired is the count of a key that has since expired.
	Expired Reason = "expired"

	// Refused is a total that the database would not take.
	Refused Reason = "refused"
	// Locked is a row that another transaction would not let go of.
	Locked Reason = "locked"
	// NoRow is a key whose id is not in the table.
	NoRow Reason = "no_row"
	// Merged is a key whose id the table takes for another.
	Merged Reason = "merged"
	// WrongKind is a key that has no such number as the mirror takes.
	WrongKind Reason = "wrong_kind"
)

func (r Reason) held() bool { return r == Unknown || r == Restored || r == Edited || r == Expired }

// A record is what a mirror last wrote to a row.
type record struct{ version, written int64 }

// A problem is a row that a mirror has left as it is.
type problem struct {
	id     string
	reason Reason
	detail string
	// For a held row: its count, and what its key's imported part must become to keep both, or the row's alone.
	inRow, keepBoth, keepRow int64
}

// judge returns why a total may not replace a row's count, or nil if it may.
// last and earlier are nil if the row has never been written, or has no problem.
func judge(t total, inRow int64, last *record, own lineage, earlier *problem) *problem {
	expired := t.Expired && (inRow != 0 || t.Value != 0)
	if !expired && (inRow == 0 || inRow == t.Imported) {
		return nil
	}
	p := &problem{id: t.ID, inRow: inRow, keepRow: t.Imported + inRow - t.Value}
	agreed := t.Value // what the row has if it holds nothing that the total lacks
	switch {
	case expired:
		if p.reason, p.keepBoth = Expired, inRow; t.Imported != 0 {
			p.keepBoth = max(inRow, t.Imported) // an import has brought the count back
		}
	case last != nil && own.has(last.version):
		if inRow == last.written {
			return nil
		}
		p.reason, p.keepBoth = Edited, t.Imported+inRow-last.written
	case last != nil && own.beganBefore(last.version):
		// Without SinceRestore, the total when this was first seen is the nearest thing to the backup's.
		agreed -= t.SinceRestore
		if p.reason, p.keepBoth = Restored, p.keepRow+t.SinceRestore; earlier != nil && earlier.reason == Restored {
			p.keepBoth = earlier.keepBoth + inRow - earlier.inRow
		}
	case 0 < inRow && inRow < t.Imported:
		return nil // the row lags behind the system that the key was imported from
	default:
		p.reason, p.keepBoth = Unknown, inRow
	}
	// A total that has only caught up with a row, or begun from nothing, is equal to it by chance.
	if inRow == agreed && p.reason != Unknown && !expired && (earlier == nil || !earlier.reason.held()) {
		return nil
	}
	p.detail = fmt.Sprintf("the row has %d, and reckon %d", inRow, t.Value)
	return p
}
