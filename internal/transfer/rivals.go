package transfer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"github.com/reckon/reckon/internal/op"
)

const (
	rivalBuckets    = 256
	rivalBlockBytes = 16 << 10
	claimBytes      = 16
)

// rivals finds two rows that cannot both be imported: one number twice, or one
// key as two kinds. Each row leaves claims, which are dealt by their hash into
// buckets on disk, so that only one bucket at a time has to be in memory.
type rivals struct {
	seed    maphash.Seed
	spool   *spool
	buckets [rivalBuckets]struct {
		filling []byte
		starts  []int64 // of its blocks in the spool
	}
	lastKey  []byte
	lastKind op.Kind
}

// A claim is a row's offset in the spool of rows, then whether it is for its row alone, then its kind.
type claim uint64

const (
	claimKinds = 7
	claimAlone = 8
	claimShift = 4
)

func (c claim) offset() int64 { return int64(c >> claimShift) }

func newRivals() (*rivals, error) {
	spool, err := newSpool()
	return &rivals{seed: maphash.MakeSeed(), spool: spool}, err
}

func (r *rivals) close() { r.spool.close() }

func (r *rivals) note(row *Row, unique bool, offset int64) error {
	if row.Kind == op.Any {
		return nil
	}
	key, c := maphash.Bytes(r.seed, row.Key), claim(offset)<<claimShift|claim(row.Kind)
	if unique && row.Kind == op.Counter {
		return r.put(key, c|claimAlone)
	}
	if unique {
		if err := r.put(maphash.Comparable(r.seed, [2]uint64{key, maphash.Bytes(r.seed, row.Name)}), c|claimAlone); err != nil {
			return err
		}
	}
	if row.Kind == r.lastKind && bytes.Equal(row.Key, r.lastKey) {
		return nil
	}
	r.lastKey, r.lastKind = append(r.lastKey[:0], row.Key...), row.Kind
	return r.put(key, c)
}

func (r *rivals) put(hash uint64, c claim) error {
	b := &r.buckets[hash%rivalBuckets]
	b.filling = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b.filling, hash), uint64(c))
	if len(b.filling) < rivalBlockBytes {
		return nil
	}
	block := b.filling
	b.starts, b.filling = append(b.starts, r.spool.size), block[:0]
	return r.spool.add(block)
}

// find returns a BadRow for the first row that has a rival before it.
func (r *rivals) find(rows *spool, summary *Summary) (err error) {
	search := rivalSearch{rows: rows, summary: summary, first: map[uint64]claim{}, foundAt: math.MaxInt64}
	var block []byte
	for i := range r.buckets {
		clear(search.first)
		for _, start := range r.buckets[i].starts {
			if block, err = r.spool.read(block, start, start+rivalBlockBytes); err != nil {
				return err
			}
			if err := search.through(block); err != nil {
				return err
			}
		}
		if err := search.through(r.buckets[i].filling); err != nil {
			return err
		}
	}
	return search.found
}

type rivalSearch struct {
	rows    *spool
	summary *Summary
	first   map[uint64]claim // of one bucket, by hash
	found   error
	foundAt int64
}

func (s *rivalSearch) through(claims []byte) error {
	for ; len(claims) > 0; claims = claims[claimBytes:] {
		hash, later := binary.LittleEndian.Uint64(claims), claim(binary.LittleEndian.Uint64(claims[8:]))
		earlier, met := s.first[hash]
		switch {
		case !met:
			s.first[hash] = later
		case later.offset() < s.foundAt && ((earlier|later)&claimAlone != 0 || (earlier^later)&claimKinds != 0):
			if err := s.compare(earlier, later); err != nil {
				return err
			}
		}
	}
	return nil
}

// compare looks at the rows themselves, since two hashes can be equal by chance.
func (s *rivalSearch) compare(earlier, later claim) error {
	var pair [2]Row
	for i, c := range [...]claim{earlier, later} {
		block, _ := slices.BinarySearch(s.rows.ends, c.offset()+1)
		rest, err := s.rows.read(nil, c.offset(), s.rows.ends[block])
		if err == nil {
			pair[i], _, err = nextRow(rest)
		}
		if err != nil {
			return err
		}
	}
	a, b := pair[0], pair[1]
	var why string
	switch {
	case !bytes.Equal(a.Key, b.Key) || a.Kind == b.Kind && !bytes.Equal(a.Name, b.Name):
		return nil
	case a.Kind != b.Kind:
		why = fmt.Sprintf("%q comes as a %s, and also as a %s", b.Key, b.Kind, a.Kind)
	case b.Kind == op.Hash:
		why = fmt.Sprintf("field %q of %q comes twice", b.Name, b.Key)
	default:
		why = fmt.Sprintf("%q comes twice", b.Key)
	}
	if where := s.summary.Where(a.Line); where != "" {
		why += "; see " + where
	}
	s.found, s.foundAt = &BadRow{Where: s.summary.Where(b.Line), Why: why}, later.offset()
	return nil
}
