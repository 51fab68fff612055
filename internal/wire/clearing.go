package wire

import (
	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// Clearing returns a tick that also deletes the notes of some Unapplied, by their ids.
func Clearing(ids [][]byte) *Batch {
	var b Batch
	for _, id := range ids {
		b.Entries = cell.AppendText(b.Entries, id)
	}
	return &b
}

// Cleared returns the ops that delete what a tick names.
func (b *Batch) Cleared() (deletions []op.Op) {
	for d := decode(b.Entries); len(d.Rest) > 0 && d.err() == nil; {
		if id := d.Text(); len(id) > 0 && id[0] == unappliedNote {
			deletions = append(deletions, note(id, nil, 0))
		}
	}
	return deletions
}
