// Package draft runs the apply step over cells that are kept elsewhere. It
// says which cells the ops need, and what they would change.
package draft

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
)

// A Sheet is a base, and the changes that have been made to it. Once it has any it must not be copied.
type Sheet struct {
	Base    *Base
	changes shelf

	// Most sheets change one short cell, which then costs no allocation.
	firstCell [1]cell.Cell
	firstText [32]byte
}

// add keeps a copy of a cell that has not been changed before. Its value may grow in what its allocation leaves.
func (s *Sheet) add(c cell.Cell) {
	var text []byte
	if s.changes.cells == nil {
		s.changes.cells, text = s.firstCell[:0], s.firstText[:0]
	}
	text = append(append(slices.Grow(text, len(c.Name)+len(c.Value)), c.Name...), c.Value...)
	s.changes.add(cell.Cell{Name: slices.Clip(text[:len(c.Name)]), Value: text[len(c.Name):]})
}

// Prefetch pulls a sheet with few changes into the CPU's cache. Its result means nothing.
func (s *Sheet) Prefetch() int {
	return len(s.changes.cells) + len(s.firstCell[0].Value) + int(s.firstText[len(s.firstText)-1])
}

// Changed returns the number of changed cells.
func (s *Sheet) Changed() int { return len(s.changes.cells) }

// Changes returns the changed cells.
func (s *Sheet) Changes() cell.Sorted {
	var list cell.List
	for _, c := range s.changes.cells {
		list = list.Append(c.Name, c.Value)
	}
	return cell.Sort(list)
}

// A Draft works on one unit at a time. It is not safe for concurrent use.
type Draft struct {
	step *count.Step
	unit unit
}

// New returns a draft that counts by the rules of a config.
func New(rules *config.Config) *Draft {
	d := &Draft{}
	d.step = count.NewStep(&d.unit, rules)
	return d
}

// Try runs a unit of ops on a sheet without changing it, and reports whether
// the sheet had all that they need. If not, the results mean nothing, and what
// was lacking has been added to wants, unless that is nil.
func (d *Draft) Try(sheet *Sheet, wants *Wants, ops []op.Op, now int64) bool {
	d.unit.begin(sheet, wants)
	d.step.Apply(ops, now, nil)
	return !d.unit.Missing()
}

// Record makes later tries add all that they read of their base to used. With nil they stop.
func (d *Draft) Record(used *Wants) { d.unit.used = used }

// TryCatchUp is Try for the expiry of some due holds. It reports whether more may be due.
func (d *Draft) TryCatchUp(sheet *Sheet, wants *Wants, now int64) (again, ok bool) {
	d.unit.begin(sheet, wants)
	return d.step.CatchUp(now), !d.unit.missing
}

// MetExpired reports whether the last Try's results rest on a key having expired.
func (d *Draft) MetExpired() bool { return d.step.MetExpired() }

// Keep makes the last try's changes to its sheet, and returns their size in bytes.
func (d *Draft) Keep() (grown int) {
	sheet := d.unit.sheet
	for _, w := range d.unit.writes.cells {
		if old := sheet.changes.find(w.Name); old != nil {
			grown += len(w.Value) - len(old.Value)
			old.Value = append(old.Value[:0], w.Value...)
		} else {
			grown += len(w.Name) + len(w.Value) + cellOverhead
			sheet.add(w)
		}
	}
	return grown
}

// KeepIn makes the last try's changes to some cells instead.
func (d *Draft) KeepIn(cells count.Cells) {
	for _, w := range d.unit.writes.cells {
		cells.Put(w.Name, w.Value)
	}
}

// Fork returns a sheet with the same cells, whose changes are its own.
func (s *Sheet) Fork() *Sheet {
	fork := &Sheet{Base: s.Base}
	fork.changes.reserve(s.Changed())
	for _, c := range s.changes.cells {
		fork.add(c)
	}
	return fork
}

// unit is the count.Cells that the step sees: a sheet, under the running unit's writes.
type unit struct {
	sheet   *Sheet
	wants   *Wants
	used    *Wants
	writes  shelf
	text    scratch // their names and values
	missing bool
}

func (u *unit) begin(sheet *Sheet, wants *Wants) {
	u.sheet, u.wants, u.missing = sheet, wants, false
	u.Discard()
}

// keptBytes is the most scratch space that a large unit leaves behind.
const keptBytes = 64 << 10

func (u *unit) Discard() {
	if u.writes.cells, u.text = u.writes.cells[:0], u.text[:0]; u.writes.slots != nil || cap(u.text) > keptBytes {
		u.writes, u.text = shelf{}, nil
	}
}

func (u *unit) Missing() bool {
	live := u.sheet.Base.live
	return u.missing || live != nil && live.Missing()
}

func (u *unit) Get(name []byte) []byte {
	if c := u.writes.find(name); c != nil {
		return c.Value
	}
	if c := u.sheet.changes.find(name); c != nil {
		return c.Value
	}
	value, ok := u.sheet.Base.Cell(name)
	if u.used.Name(name); !ok {
		u.missing = true
		u.wants.Name(name)
	}
	return value
}

func (u *unit) Put(name, value []byte) {
	if c := u.writes.find(name); c != nil {
		c.Value = u.text.keep(value)
	} else {
		u.writes.add(cell.Cell{Name: u.text.keep(name), Value: u.text.keep(value)})
	}
}

func (u *unit) Patch(name []byte, offset int, text []byte) {
	if u.writes.find(name) == nil {
		u.Put(name, u.Get(name))
	}
	copy(u.Get(name)[offset:], text)
}

func (u *unit) Range(from, to []byte, limit int) (cells []cell.Cell, next []byte) {
	page, source, ok := u.sheet.Base.page(cell.Span{From: from, To: to, Limit: min(limit, maxLimit)})
	if !ok {
		u.missing = true
		u.wants.span(source)
		return nil, nil
	}
	u.used.span(source)
	end := to
	if page.Next != nil {
		end = page.Next
	}
	var changed cell.List
	for _, layer := range [...][]cell.Cell{u.sheet.changes.cells, u.writes.cells} {
		for _, c := range layer {
			if bytes.Compare(c.Name, from) >= 0 && bytes.Compare(c.Name, end) < 0 {
				changed = changed.Append(c.Name, c.Value)
			}
		}
	}
	page = page.Under(slices.Collect(cell.Sort(changed).All()), limit)
	return page.Cells, page.Next
}
