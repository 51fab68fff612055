package redis

import (
	"context"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
)

// Publish atomically moves the live hash from prev to next. It removes the
// trimmed cells and deletes their cache keys, and then sets the changed ones,
// whose names are distinct; an empty value stays as a tombstone. It fails with
// ErrDiverged unless the stored head equals prev. With prev == next and no
// cells it only makes that check, and writes nothing.
//
// After any other error the live hash is at prev, at next, or missing.
func (c *Cache) Publish(ctx context.Context, partition int, prev, next Head, changed []cell.Cell, trimmed [][]byte) error {
	call := newCall(2*len(changed)+len(trimmed), cellsSize(changed)+namesSize(trimmed))
	call.text(prev.encode())
	call.text(next.encode())
	for _, wanted := range [...]bool{false, true} {
		call.list(func() {
			for _, name := range trimmed {
				if listed(name) == wanted {
					call.name(name)
				}
			}
		})
	}
	call.cells(changed)
	_, err := c.runOn(ctx, partition, publishScript, call, ErrDiverged)
	return err
}

// Replace atomically puts a whole new live hash in place; next must have a new
// generation. It fails with ErrAhead if the present one has later Rules, or
// the same Rules and a later Position.
//
// A Redis that is out of memory drops the present one and takes no new one.
func (c *Cache) Replace(ctx context.Context, partition int, next Head, cells []cell.Cell) error {
	call := newCall(2*len(cells), cellsSize(cells))
	call.text(next.encode())
	call.cells(cells)
	_, err := c.runOn(ctx, partition, replaceScript, call, ErrAhead)
	return err
}

// An indexing is what setting a cell does to the index.
type indexing int

const (
	unlisted indexing = iota
	entering
	leaving
)

func indexingOf(c cell.Cell) indexing {
	switch {
	case !listed(c.Name):
		return unlisted
	case len(c.Value) > 0:
		return entering
	default:
		return leaving
	}
}

func listed(name []byte) bool { return len(name) > 0 && cell.Family(name[0]).Listed() }

// cell adds a name and a sealed value. That of an absent cell is a seal alone.
func (c *call) cell(each cell.Cell) {
	var space [64]byte
	c.name(each.Name)
	c.bytes(format.Cell.Seal(each.Name, append(space[:0], each.Value...)))
}

// cells adds the three lists that set_cells in lua/write.lua takes. Sorting
// cells into them here spares Redis's one thread a look at each.
func (c *call) cells(cells []cell.Cell) {
	for _, wanted := range [...]indexing{unlisted, entering, leaving} {
		c.list(func() {
			for _, each := range cells {
				if indexingOf(each) == wanted {
					c.cell(each)
				}
			}
		})
	}
}

func cellsSize(cells []cell.Cell) (size int) {
	for _, c := range cells {
		size += len(c.Name) + len(c.Value) + format.SealBytes
	}
	return size
}

func namesSize(names [][]byte) (size int) {
	for _, name := range names {
		size += len(name)
	}
	return size
}
