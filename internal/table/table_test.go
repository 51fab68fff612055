package table

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/reckon/reckon/internal/cell"
)

func put(t *Table, name string, value []byte) {
	t.Put(t.Hash([]byte(name)), []byte(name), value, Place{})
}

func get(t *Table, name string) ([]byte, bool) {
	value, _, known := t.Get(t.Hash([]byte(name)), []byte(name))
	return value, known
}

func TestNamesThatLookAlikeStayApart(t *testing.T) {
	table := New()
	defer table.Close()
	var names []string
	for _, shape := range []string{"v:%d", "v:0%d", "v:00%d", "v:%d:views", "%d", "v:1844674407370955161%d", "v:%d0000000000000000000"} {
		for n := range 3 * internAfter {
			names = append(names, fmt.Sprintf(shape, n))
		}
	}
	want := map[string]string{}
	for i, name := range names {
		want[name] = fmt.Sprint(i)
		put(table, name, []byte(want[name]))
	}
	table.BeginCheckpoint()
	list, _ := table.CopyDue(nil)
	for c := range list.All() {
		if value, _ := get(table, string(c.Name)); string(value) != want[string(c.Name)] || !bytes.Equal(value, c.Value) {
			t.Errorf("%q is %q and was copied as %q, want %q", c.Name, value, c.Value, want[string(c.Name)])
		}
		delete(want, string(c.Name))
	}
	if len(want) > 0 {
		t.Errorf("names that did not come back: %v", want)
	}
}

func TestTemplatesCountAsMemory(t *testing.T) {
	table := New()
	defer table.Close()
	table.MarkComplete()
	const templates, prefixBytes = 5000, 500
	name := func(template, n int) string { return fmt.Sprintf("%0*d:%d", prefixBytes, template, 10+n) }
	for template := range templates {
		for n := range internAfter {
			put(table, name(template, n), []byte{1})
		}
		for n := range internAfter - 1 {
			put(table, name(template, n), nil)
		}
		table.Compact(0)
	}
	if table.Bytes() < templates*prefixBytes {
		t.Errorf("%d names of over %d bytes are said to take %d", templates, prefixBytes, table.Bytes())
	}
	for template := range templates {
		put(table, name(template, internAfter-1), nil)
	}
	if table.names.bytes != 0 {
		t.Errorf("no name is left, and the templates take %d bytes", table.names.bytes)
	}
}

func TestACounterTakesAbout20Bytes(t *testing.T) {
	table := New()
	defer table.Close()
	const counters = 3_000_000
	for n := range counters {
		put(table, fmt.Sprint("Kvideo:", n), []byte{1, 2})
	}
	if each := float64(table.Bytes()) / counters; each > 23 {
		t.Errorf("a counter takes %.1f bytes", each)
	}
}

// The table and a store that takes its checkpoints must always add up to the
// truth, and a finished checkpoint must hold all that preceded it, however
// writes, compaction and eviction fall between its steps.
func TestTableAndStoreAgreeWithAModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{
				t: t, random: rand.New(rand.NewPCG(seed, 0)), table: New(), evicts: seed%2 == 1,
				truth: map[string][]byte{}, store: map[string][]byte{},
			}
			defer m.table.Close()
			m.table.MarkComplete()
			for range 15 {
				m.work(20_000)
				m.checkpoint()
			}
			for name := range m.truth {
				m.read(name)
				m.write(name, nil)
			}
			m.random = nil
			m.checkpoint()
			if len(m.store) > 0 || !m.evicts && (m.table.Len() > 0 || len(m.table.names.byHash) > 0) {
				t.Errorf("left: %d stored, %d in memory, %d templates", len(m.store), m.table.Len(), len(m.table.names.byHash))
			}
		})
	}
}

type model struct {
	t            *testing.T
	random       *rand.Rand // nil: no more work
	table        *Table
	evicts       bool
	truth, store map[string][]byte
	written      map[string]bool // since the checkpoint began
}

func (m *model) read(name string) {
	value, known := get(m.table, name)
	if !known {
		value = m.store[name]
		m.table.Fill(m.table.Hash([]byte(name)), []byte(name), value)
	}
	if !bytes.Equal(value, m.truth[name]) {
		m.t.Fatalf("%q is %x, want %x", name, value, m.truth[name])
	}
}

func (m *model) write(name string, value []byte) {
	put(m.table, name, value)
	m.truth[name] = value
	if m.written != nil {
		m.written[name] = true
	}
}

func (m *model) work(steps int) {
	for i := 0; i < steps && m.random != nil; i++ {
		name := fmt.Sprintf([]string{"Kvideo:%d", "K%x-id", "Kshop:%d:views"}[m.random.IntN(3)], m.random.IntN(15_000))
		switch chance := m.random.IntN(1000); {
		case chance < 300:
			m.read(name)
		case chance < 450:
			m.write(name, nil)
		case chance < 451:
			m.write(name, bytes.Repeat([]byte{byte(i)}, m.random.IntN(2*blockBytes)))
		case chance < 995:
			m.write(name, bytes.Repeat([]byte{byte(i)}, 1+m.random.IntN(4)*m.random.IntN(9)))
		case chance < 996 && m.evicts:
			m.table.Evict()
		default:
			m.table.Compact(0.1)
		}
	}
}

func (m *model) checkpoint() {
	m.written = map[string]bool{}
	m.table.BeginCheckpoint()
	for more := true; more; {
		var list cell.List
		for i := 0; i < 3 && more; i++ {
			list, more = m.table.CopyDue(list)
			m.work(300)
		}
		for c := range list.All() {
			if m.store[string(c.Name)] = c.Value; len(c.Value) == 0 {
				delete(m.store, string(c.Name))
			}
		}
		for m.table.Stored() {
			m.work(100)
		}
	}
	for name, value := range m.truth {
		if !m.written[name] && !bytes.Equal(m.store[name], value) {
			m.t.Fatalf("the checkpoint has %q as %x, want %x", name, m.store[name], value)
		}
	}
}
