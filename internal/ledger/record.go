package ledger

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/reckon/reckon/internal/cell"
)

// A journal record is the ledger's time, as 8 bytes, and then the changed
// cells as a cell.List. Of two changes to one cell, the later counts.
const timeBytes = 8

func recordTime(record []byte) int64 { return int64(binary.LittleEndian.Uint64(record)) }

func recordChanges(record []byte) iter.Seq[cell.Cell] { return cell.List(record[timeBytes:]).All() }

// A batch is a journal record on its way to the disk.
type batch struct {
	position Position
	record   []byte
	// The record's last change, which another to the same cell overwrites: a
	// hot key then costs the journal one change, however many ops it takes.
	lastHash  uint64
	lastName  []byte
	lastStart int

	wanted bool // someone is waiting
	done   chan struct{}
	err    error // set before done is closed
}

func newBatch(position Position, space []byte) *batch {
	return &batch{position: position, record: append(space[:0], make([]byte, timeBytes)...), done: make(chan struct{})}
}

func (b *batch) empty() bool { return len(b.record) == timeBytes }

func (b *batch) add(hash uint64, name, value []byte) {
	if hash == b.lastHash && bytes.Equal(name, b.lastName) {
		b.record = b.record[:b.lastStart]
	}
	b.lastHash, b.lastName, b.lastStart = hash, append(b.lastName[:0], name...), len(b.record)
	b.record = cell.List(b.record).Append(name, value)
}

func (b *batch) seal(now int64) { binary.LittleEndian.PutUint64(b.record, uint64(now)) }
