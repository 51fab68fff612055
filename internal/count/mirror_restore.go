package count

import (
	"encoding/binary"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// After a restore, a row has what was counted after the backup, and its key what
// has been counted since the restore. To tell how much that is, the first write
// to each mirrored key notes what the backup had.

const (
	// restoredName holds the deadline of those notes, which also tells one restore's from another's.
	restoredName = string(familyMeta) + "restored"
	// restoreMemory is how long a mirror has to reach its table.
	restoreMemory = 30 * config.Day
)

// RestoredAt returns the cell that a restore adds to those of a backup.
func RestoredAt(now time.Time) cell.Cell {
	return cell.Cell{Name: []byte(restoredName), Value: binary.AppendVarint(nil, now.Add(restoreMemory).UnixMilli())}
}

func (s *Step) backedUpName(source *config.Source, key []byte) []byte {
	s.name = append(cell.AppendText(s.lapsingName(lapsingRestored), key), source.Name...)
	return s.name
}

// backedUp returns what the backup had counted for a key. The deadline is 0 unless there was a recent restore.
func (s *Step) backedUp(source *config.Source, key []byte) (counted int64, noted bool, deadline int64) {
	if deadline = s.number(restoredName); deadline <= s.now {
		return 0, false, 0
	}
	note := reader(s.cells.Get(s.backedUpName(source, key)))
	if len(note) == 0 || note.varint() != deadline {
		return 0, false, deadline
	}
	return note.varint(), true, deadline
}

// noteBackedUp comes before a write. It passes over sketches, since the write may be gathering some.
func (s *Step) noteBackedUp(source *config.Source, k *key) {
	_, noted, deadline := s.backedUp(source, k.text())
	if noted || deadline == 0 || source.Visitors {
		return
	}
	if k.decode(s.cells.Get(k.name)); k.kind != op.Sketch {
		total, _ := s.total(source, k)
		s.value = binary.AppendVarint(binary.AppendVarint(s.value[:0], deadline), total.Value-total.Imported)
		s.cells.Put(s.backedUpName(source, k.text()), s.value)
	}
}

func (s *Step) sinceRestore(source *config.Source, total op.Total) int64 {
	if counted, noted, _ := s.backedUp(source, total.Key); noted {
		return total.Value - total.Imported - counted
	}
	return 0
}
