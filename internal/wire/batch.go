// Package wire is what reckon's processes say to each other: batches of ops,
// marks and decisions, by way of the log and the cells, and the calls that a
// relay makes to a server.
package wire

import (
	"crypto/rand"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/format"
)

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
	// Sequence rises with each of the writer's batches for one partition, and is at least 1.
	Sequence int64
	// Created is in Unix milliseconds.
	Created int64
	// Awaited says that someone is waiting to see the batch applied.
	Awaited bool
	// Lasting says that the writer keeps its batches on disk, for however long it
	// takes. Its mark is kept for good, so none of them is ever too old.
	Lasting bool
	// Entries are what AppendEntry has made of the ops, end to end.
	Entries []byte
}

// Encode returns the record, which is sealed.
func (b *Batch) Encode() []byte {
	record := append(make([]byte, 0, 48+len(b.Entries)), format.Bits(b.Awaited, b.Lasting))
	record = appendNumbers(append(record, b.Writer[:]...), b.Sequence, b.Created)
	return format.Batch.Seal(nil, append(record, b.Entries...))
}

// DecodeBatch reads a record, and keeps pointing into it.
func DecodeBatch(record []byte) (b Batch, err error) {
	if record, err = format.Batch.Unseal(nil, record); err != nil {
		return b, err
	}
	d := decode(record)
	d.Bits(&b.Awaited, &b.Lasting)
	b.Writer, b.Sequence, b.Created = d.writer(), d.Varint(), d.Varint()
	b.Entries = d.Rest
	return b, d.err()
}

// TooOld reports whether the batch is not to be applied at a time.
func (b *Batch) TooOld(now int64) bool {
	return !b.Lasting && b.Created < now-MaxBatchAge.Milliseconds()
}
