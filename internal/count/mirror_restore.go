package count

import (
	"encoding/binary"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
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
