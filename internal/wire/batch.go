// Package wire is what the processes of a cluster say to each other by way of
// the log and the cells: batches of ops, marks and decisions.
package wire

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// FormatVersion is the first byte of every record in the log.
const FormatVersion = 1

// MaxBatchAge is the age past which a batch is not applied, since its writer's mark may have lapsed.
const MaxBatchAge = 7 * config.Day

// A WriterID names one run of one process.
type WriterID [16]byte

// NewWriterID returns an id that has never been used.
func NewWriterID() (id WriterID) {
	rand.Read(id[:])
	return id
}

// NoPartition is where strong keys are.
const NoPartition = -1

// PartitionOf returns a key's partition. The keys of a rule with a cap stay
// together, since only one ledger can count them exactly.
func PartitionOf(key []byte, rule *config.Rule, partitions int) int {
	switch {
	case rule.Class == config.Strong:
		return NoPartition
	case rule.MaxKeys > 0:
		key = []byte(rule.Prefix)
	}
	return int(xxhash.Sum64(key) % uint64(partitions))
}

// A Batch is one record of the log. The zero Batch is a tick: it has no writer,
// and only tells the worker the time, so that it can sweep.
type Batch struct {
	Writer WriterID
	// Sequence counts the writer's batches for one partition, from 1.
	Sequence int64
	// Created is in Unix milliseconds.
	Created int64
	// Awaited says that someone is waiting to see the batch applied.
	Awaited bool
	// Entries are what AppendEntry has made of the ops, end to end.
	Entries []byte
}

// Encode returns the record.
func (b *Batch) Encode() []byte {
	record := append(make([]byte, 0, 48+len(b.Entries)), FormatVersion, bit(b.Awaited))
	record = binary.AppendVarint(binary.AppendVarint(append(record, b.Writer[:]...), b.Sequence), b.Created)
	return append(record, b.Entries...)
}

// ErrNewerFormat is a record that a later reckon wrote.
var ErrNewerFormat = fmt.Errorf("the record's format is newer than version %d, which this reckon reads; upgrade it", FormatVersion)

// DecodeBatch reads a record, and keeps pointing into it.
func DecodeBatch(record []byte) (b Batch, err error) {
	d := decoder{rest: record}
	if d.byte() > FormatVersion {
		return b, ErrNewerFormat
	}
	b.Awaited = d.byte() != 0
	copy(b.Writer[:], d.bytes(uint64(len(b.Writer))))
	b.Sequence, b.Created = d.varint(), d.varint()
	b.Entries = d.rest
	return b, d.err
}

// TooOld reports whether the batch is not to be applied at a time.
func (b *Batch) TooOld(now int64) bool {
	return time.Duration(now-b.Created) > MaxBatchAge/time.Millisecond
}

// An entry is a code, a kind, a word with a bit for each part that follows, and
// those parts. Most ops have only a key and an amount.
const decideBit = 1 << 15

func textsOf(o *op.Op) [4]*[]byte { return [...]*[]byte{&o.Key, &o.Field, &o.ID, &o.Visitor} }

func numbersOf(o *op.Op) [6]*int64 {
	return [...]*int64{&o.Amount, &o.At, &o.Expiry, &o.Expected, &o.Min, &o.Max}
}

// AppendEntry appends a write. With decide, its result is to be among the batch's decisions.
func AppendEntry(dst []byte, o *op.Op, decide bool) []byte {
	dst = append(dst, byte(o.Code), byte(o.Kind), 0, 0)
	partsAt, parts, next := len(dst)-2, uint16(bit(decide))*decideBit, uint16(1)
	dst = binary.AppendUvarint(dst, uint64(o.Flags&^(op.Joined|op.Lenient|op.Accepted)))
	for _, text := range textsOf(o) {
		if len(*text) > 0 {
			dst, parts = cell.AppendText(dst, *text), parts|next
		}
		next <<= 1
	}
	for _, number := range numbersOf(o) {
		if *number != 0 {
			dst, parts = binary.AppendVarint(dst, *number), parts|next
		}
		next <<= 1
	}
	binary.LittleEndian.PutUint16(dst[partsAt:], parts)
	return dst
}

// NextEntry reads the first of some entries into o, which keeps pointing into them.
func NextEntry(entries []byte, o *op.Op) (decide bool, rest []byte, err error) {
	d := decoder{rest: entries}
	*o = op.Op{Code: op.Code(d.byte()), Kind: op.Kind(d.byte())}
	parts := uint16(d.byte()) | uint16(d.byte())<<8
	o.Flags, decide = op.Flags(d.uvarint()), parts&decideBit != 0
	for _, text := range textsOf(o) {
		if parts&1 != 0 {
			*text = d.text()
		}
		parts >>= 1
	}
	for _, number := range numbersOf(o) {
		if parts&1 != 0 {
			*number = d.varint()
		}
		parts >>= 1
	}
	if d.err == nil && (!o.Code.IsWrite() || !o.Code.HasKey() || o.Kind > op.Sketch) {
		d.err = errDamaged
	}
	return decide, d.rest, d.err
}

func bit(on bool) byte {
	if on {
		return 1
	}
	return 0
}
