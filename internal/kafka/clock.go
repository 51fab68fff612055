package kafka

import (
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A ledger's time never falls, so one record from a broker whose clock has
// jumped ahead would expire keys, ids and marks for good. Each record therefore
// carries its sender's time too, and a broker's is believed only if that or the
// log's own bears it out.

const (
	// sentHeader holds the sender's time, in Unix milliseconds, as a varint.
	sentHeader = "sent"
	// MaxLead is how far a broker's clock may be ahead of both and still be believed.
	MaxLead = time.Hour
)

func stamp(now time.Time) []kgo.RecordHeader {
	return []kgo.RecordHeader{{Key: sentHeader, Value: binary.AppendVarint(nil, now.UnixMilli())}}
}

func sentAt(r *kgo.Record) int64 {
	for _, h := range r.Headers {
		if sent, size := binary.Varint(h.Value); h.Key == sentHeader && size > 0 {
			return sent
		}
	}
	return r.Timestamp.UnixMilli()
}

// Advance returns the log's time after the record, given that before it, which
// is 0 for the first. It is the same at every replay.
func (r Record) Advance(before int64) int64 {
	if borneOut := max(before, r.Sent); before != 0 && r.Time > borneOut+MaxLead.Milliseconds() {
		return borneOut
	}
	return max(before, r.Time)
}
