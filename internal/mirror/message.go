package mirror

import (
	"cmp"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

const (
	// These keep a message under Kafka's megabyte, however its ids are escaped.
	maxMessageTotals  = 2000
	maxMessageIDBytes = 100 << 10
)

// A message is totals on their way to the table. docs/mirror.md describes its JSON.
type message struct {
	Format int    `json:"format"`
	Mirror string `json:"mirror"`
	// Version is above that of every message whose totals were read earlier.
	Version int64   `json:"version"`
	Lineage lineage `json:"lineage"`
	Totals  []total `json:"totals"`
}

type total struct {
	ID string `json:"id,omitzero"`
	// BinaryID stands in, in JSON only, for an ID that is not UTF-8.
	BinaryID []byte `json:"id_base64,omitzero"`
	Value    int64  `json:"value"`
	Imported int64  `json:"imported,omitzero"`
	Misfit   bool   `json:"wrong_kind,omitzero"`
	Expired  bool   `json:"expired,omitzero"`
	// SinceRestore is the part of Value that no row can have had before a restore.
	SinceRestore int64 `json:"since_restore,omitzero"`
}

// firstMessage returns as many of some totals as fit one message.
func firstMessage(totals []op.Total) []op.Total {
	for i, size := 0, 0; i < len(totals); i++ {
		if size += len(totals[i].Key); i == maxMessageTotals || size > maxMessageIDBytes {
			return totals[:i]
		}
	}
	return totals
}

func (m message) encode() ([]byte, error) {
	m.Format, m.Totals = format.MirrorMessage.Version, slices.Clone(m.Totals)
	for i, t := range m.Totals {
		if !utf8.ValidString(t.ID) {
			m.Totals[i].ID, m.Totals[i].BinaryID = "", []byte(t.ID)
		}
	}
	return json.Marshal(m)
}

func decodeMessage(text []byte) (m message, err error) {
	err = json.Unmarshal(text, &m)
	if err = cmp.Or(format.MirrorMessage.Check(m.Format), err); err != nil {
		return m, err
	}
	if !m.Lineage.has(m.Version) || len(m.Totals) > maxMessageTotals {
		return m, errors.New("its version or size is not that of a message of totals")
	}
	seen := make(map[string]bool, len(m.Totals))
	for i, t := range m.Totals {
		id := cmp.Or(t.ID, string(t.BinaryID))
		if id == "" || len(id) > op.MaxKeyBytes || seen[id] {
			return m, errors.New("an id is missing, too long or there twice")
		}
		m.Totals[i].ID, seen[id] = id, true
	}
	return m, nil
}

func idsOf(totals []total) []string {
	ids := make([]string, len(totals))
	for i, t := range totals {
		ids[i] = t.ID
	}
	return ids
}
