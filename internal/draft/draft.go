// Package draft runs the apply step over cells that are kept elsewhere. It
// says which cells the ops need, and what they would change.
package draft

import (
	"bytes"
	"maps"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
)

// A Sheet is a base, and the changes that have been made to it.
type Sheet struct {
	Base    *Base
	changes map[string][]byte
}

// Changed returns the number of changed cells.
func (s *Sheet) Changed() int { return len(s.changes) }

// Changes returns the changed cells.
func (s *Sheet) Changes() cell.Sorted {
	var list cell.List
	for name, value := range s.changes {
		list = list.Append([]byte(name), value)
	}
	return cell.Sort(list)
}

// PutInto makes the sheet's changes to some cells.
func (s *Sheet) PutInto(cells count.Cells) {
	var space []byte
	for name, value := range s.changes {
		space = append(space[:0], name...)
		cells.Put(space, value)
	}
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
	for _, w := range d.unit.writes {
		if sheet.changes == nil {
			sheet.changes = map[string][]byte{}
		}
		old, had := sheet.changes[w.name]
		if grown += len(w.value) - len(old); !had {
			grown += len(w.name) + cellOverhead
		}
		sheet.changes[w.name] = w.value
	}
	return grown
}

// Fork returns a sheet with the same cells, whose changes are its own.
func (s *Sheet) Fork() *Sheet { return &Sheet{s.Base, maps.Clone(s.changes)} }

// unit is the count.Cells that the step sees: a sheet, under the running unit's writes.
type unit struct {
	sheet   *Sheet
	wants   *Wants
	used    *Wants
	writes  []write
	byName  map[string]int // indexes writes once there are too many to search
	missing bool
}

type write struct {
	name  string
	value []byte
}

func (u *unit) begin(sheet *Sheet, wants *Wants) {
	u.sheet, u.wants, u.missing = sheet, wants, false
	u.Discard()
}

// searchedWrites is the most writes that are found by looking at each.
const searchedWrites = 8

func (u *unit) Discard() {
	if u.writes = u.writes[:0]; u.byName != nil {
		u.writes, u.byName = nil, nil
	}
}

func (u *unit) find(name []byte) (index int, ok bool) {
	if u.byName != nil {
		index, ok = u.byName[string(name)]
		return index, ok
	}
	for i := range u.writes {
		if u.writes[i].name == string(name) {
			return i, true
		}
	}
	return 0, false
}

func (u *unit) Missing() bool {
	live := u.sheet.Base.live
	return u.missing || live != nil && live.Missing()
}

func (u *unit) Get(name []byte) []byte {
	if i, ok := u.find(name); ok {
		return u.writes[i].value
	}
	if value, ok := u.sheet.changes[string(name)]; ok {
		return value
	}
	value, ok := u.sheet.Base.Cell(name)
	if u.used.Name(name); !ok {
		u.missing = true
		u.wants.Name(name)
	}
	return value
}

func (u *unit) Put(name, value []byte) { u.write(name, bytes.Clone(value)) }

func (u *unit) Patch(name []byte, offset int, text []byte) {
	value := bytes.Clone(u.Get(name))
	copy(value[offset:], text)
	u.write(name, value)
}

func (u *unit) write(name, value []byte) {
	if i, ok := u.find(name); ok {
		u.writes[i].value = value
		return
	}
	if u.writes = append(u.writes, write{string(name), value}); len(u.writes) <= searchedWrites {
		return
	}
	if u.byName == nil {
		u.byName = map[string]int{}
	}
	for i := len(u.byName); i < len(u.writes); i++ {
		u.byName[u.writes[i].name] = i
	}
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
	add := func(name string, value []byte) {
		if name >= string(from) && name < string(end) {
			changed = changed.Append([]byte(name), value)
		}
	}
	for name, value := range u.sheet.changes {
		add(name, value)
	}
	for _, w := range u.writes {
		add(w.name, w.value)
	}
	page = page.Under(slices.Collect(cell.Sort(changed).All()), limit)
	return page.Cells, page.Next
}
