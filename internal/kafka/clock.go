package kafka

import (
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A ledger's time never falls, so one record from a broker whose clock has
// jumped ahead would expire keys, ids and marks for good. Each record therefore
// carries its sender's time too, and moves the log's only as far as both agree.

const (
	// sentHeader holds the sender's time, in Unix milliseconds, as a varint.
	sentHeader = "sent"
	// maxLead is how far a broker's clock may be ahead of the sender's and still be believed.
	maxLead = time.Hour
)

func stamp(now time.Time) []kgo.RecordHeader {
	return []kgo.RecordHeader{{Key: sentHeader, Value: binary.AppendVarint(nil, now.UnixMilli())}}
}

// timeOf gives the same time at every replay.
func timeOf(r *kgo.Record) int64 {
	appended := r.Timestamp.UnixMilli()
	for _, h := range r.Headers {
		if sent, size := binary.Varint(h.Value); h.Key == sentHeader && size > 0 && sent < appended-maxLead.Milliseconds() {
			return sent
		}
	}
	return appended
}
