package count

import (
	"bytes"
	"encoding/binary"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// A hold is overdue from its expiry until a CatchUp or a sweep has ended it. A
// unit that could tell the difference must run again after that, so no one sees
// a hold past its expiry, and a confirm that races it has one winner. Other
// units go ahead, however many holds are overdue.

// catchUpHolds is the most holds that expire in one unit.
const catchUpHolds = 256

// openHoldName builds, in s.name, the name that files an open hold by its expiry.
func (s *Step) openHoldName(expiresAt int64, id []byte) []byte {
	s.name = binary.BigEndian.AppendUint64(append(s.name[:0], byte(familyOpenHold)), uint64(expiresAt))
	s.name = append(s.name, id...)
	return s.name
}

func readOpenHoldName(name []byte) (expiresAt int64, id []byte) {
	return int64(binary.BigEndian.Uint64(name[1:])), name[9:]
}

func (s *Step) fileOpenHold(expiresAt int64, id []byte) {
	s.cells.Put(s.openHoldName(expiresAt, id), present)
	if due := s.number(holdsDueName); due == 0 || expiresAt <= due {
		s.putNumber(s.metaName(holdsDueName), expiresAt)
	}
}

// Overdue reports whether some hold may be overdue.
func (s *Step) Overdue(now int64) bool {
	due := s.number(holdsDueName)
	return due != 0 && due <= now
}

// dependOnHolds says that the unit's results could change with the end of any hold.
// It looks only once, since the unit may itself import one that is overdue.
func (s *Step) dependOnHolds() {
	if !s.dependsOnHolds {
		s.dependsOnHolds, s.metOverdue = true, s.Overdue(s.now)
	}
}

// MetOverdue reports whether the last unit is to be thrown away, and run again after CatchUp.
func (s *Step) MetOverdue() bool { return s.metOverdue }

// CatchUp expires some of the holds that are overdue, as a unit of its own, and reports whether there were any.
func (s *Step) CatchUp(now int64) bool {
	if !s.Overdue(now) {
		return false
	}
	s.now = now
	resume := reader(s.cells.Get(s.metaName(holdsDueName)))
	due := resume.varint()
	expected := catchUpHolds / 8
	if len(resume) > 0 { // the last round was a full one
		expected = catchUpHolds + 1
	}
	var next []byte
	ended := 0
	s.each(bytes.Clone(s.openHoldName(due, resume)), []byte{byte(familyOpenHold) + 1}, expected, func(c cell.Cell) bool {
		switch expiresAt, id := readOpenHoldName(c.Name); {
		case expiresAt > now:
			next = binary.AppendVarint(nil, expiresAt)
		case ended == catchUpHolds:
			next = append(binary.AppendVarint(nil, expiresAt), id...)
		default:
			if h := s.readHold(id); h.state == op.Held {
				s.end(id, h, op.Expired)
			}
			ended++
		}
		return next == nil
	})
	s.cells.Put(s.metaName(holdsDueName), next)
	return true
}
