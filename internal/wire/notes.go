package wire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A worker answers in notes. Being cells, they are stored, published and read
// atomically with the counts. The first byte of an id says what a note is.
const (
	markNote      = 'm'
	decisionsNote = 'd'
	unappliedNote = 'u'
	instanceNote  = 'i'
)

// decisionsLife is far longer than anyone waits for a decision.
const decisionsLife = 5 * time.Minute

func note(id, value []byte, lifeMillis int64) op.Op {
	return op.Op{Code: op.Note, ID: id, Visitor: value, Expiry: lifeMillis, Rule: op.Unhurried}
}

// InstanceID names the note in which a single node keeps its instance id.
func InstanceID() []byte { return []byte{instanceNote} }

// MarkID names the note of the last batch applied from a writer.
func MarkID(writer WriterID) []byte { return append([]byte{markNote}, writer[:]...) }

// Mark returns the op that sets a writer's mark. It outlasts any batch that could still be applied.
func Mark(writer WriterID, sequence int64) op.Op {
	return note(MarkID(writer), binary.AppendVarint(nil, sequence), (MaxBatchAge + config.Day).Milliseconds())
}

// Mark returns the op that sets the mark of the batch's writer.
func (b *Batch) Mark(sequence int64) op.Op {
	mark := Mark(b.Writer, sequence)
	if b.Lasting {
		mark.Expiry = math.MaxInt64
	}
	return mark
}

// MarkIn reads a mark, which is 0 if there is none.
func MarkIn(note []byte) int64 {
	sequence, _ := binary.Varint(note)
	return sequence
}

// DecisionsID names the note of the results that a batch asked for.
func DecisionsID(writer WriterID, sequence int64) []byte {
	return binary.AppendVarint(append([]byte{decisionsNote}, writer[:]...), sequence)
}

// Decisions returns the op that keeps a batch's results, as AppendResult has put them end to end.
func Decisions(b *Batch, results []byte) op.Op {
	return note(DecisionsID(b.Writer, b.Sequence), results, decisionsLife.Milliseconds())
}

// An Unapplied is something that was acknowledged and then could not be applied.
type Unapplied struct {
	// Time is the log's, in Unix milliseconds.
	Time   int64
	Reason string
	// Entry is one op as AppendEntry made it or, if that could not be read, the whole record.
	Entry []byte
}

// UnappliedPrefix starts the id of every note of an Unapplied.
func UnappliedPrefix() []byte { return []byte{unappliedNote} }

// Keep returns the op that keeps u until it is cleared, by its time, its record's offset and its place in
// that. Offsets alone would come round again in a new log.
func (u Unapplied) Keep(offset int64, index int) op.Op {
	id := binary.BigEndian.AppendUint64(UnappliedPrefix(), uint64(u.Time))
	id = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(id, uint64(offset)), uint32(index))
	return note(id, append(cell.AppendText(binary.AppendVarint(nil, u.Time), []byte(u.Reason)), u.Entry...), math.MaxInt64)
}

// UnappliedIn reads what Keep wrote.
func UnappliedIn(note []byte) Unapplied {
	d := decode(note)
	u := Unapplied{Time: d.Varint(), Reason: string(d.Text())}
	u.Entry = d.Rest
	return u
}
