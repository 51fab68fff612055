package wire

import (
	"encoding/binary"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// The paths of a relay's calls to a server. The first is a GET that gives a
// Greeting. The others are POSTs of a Head and then what each says.
const (
	GreetingPath = "/v1/relay"
	// SendPath takes a batch's record, and gives nothing.
	SendPath = "/v1/relay/send"
	// ReadPath takes a Read, and gives Cells.
	ReadPath = "/v1/relay/read"
	// RunPath takes a Run, and gives a result for each op.
	RunPath = "/v1/relay/run"

	// CallType is the media type of the POSTs and their replies.
	CallType = "application/octet-stream"
)

// CallVersion numbers the calls, and the layout of the cells that they carry.
const CallVersion = 1

// A Head says what a caller takes the server to be.
type Head struct {
	Instance, Epoch, RulesVersion string
	Partition                     int
}

// In a Head, AnyEpoch fits every server and PastEpoch none.
const (
	AnyEpoch  = "any"
	PastEpoch = "past"
)

// Append starts a call.
func (h Head) Append(dst []byte) []byte {
	dst = appendString(appendString(append(dst, CallVersion), h.Instance), h.Epoch)
	return appendNumbers(appendString(dst, h.RulesVersion), int64(h.Partition))
}

// DecodeHead takes the head off a call.
func DecodeHead(call []byte) (h Head, rest []byte, err error) {
	d := decode(call)
	if version := d.Byte(); !d.Failed() && version != CallVersion {
		return h, nil, op.Errorf(op.Invalid, "the relay's call has version %d, and this server speaks version %d: upgrade the older of the two", version, CallVersion)
	}
	h = Head{string(d.Text()), string(d.Text()), string(d.Text()), int(d.Varint())}
	return h, d.Rest, d.err()
}

// Carries reports whether the calls take ops with a code. They take what a
// user can ask of any front, and nothing that names cells or notes.
func Carries(code op.Code) bool {
	return op.Add <= code && code <= op.Reserve || op.Atomic <= code && code <= op.Cancel ||
		op.Get <= code && code <= op.History || op.Scan <= code && code <= op.OpenHolds
}

// MaxCallOps is the most ops in a call: those of the largest request, and an op that heads them.
const MaxCallOps = op.MaxRequestOps + 1

// A BatchID names a batch.
type BatchID struct {
	Writer   WriterID
	Sequence int64
}

// LogEnd is the floor of a caller that may have seen anything so far, and has forgotten what.
const LogEnd = -1

// A Read asks for the cells that some ops read. It names no cell itself, so
// that what a caller may see can be judged by the keys of its ops.
type Read struct {
	// Floor is the oldest position that will do, or LogEnd, and Now the caller's time in Unix milliseconds.
	Floor, Now int64
	// Marks are the writers whose marks are wanted, and Decisions the batches whose decisions are.
	Marks     []WriterID
	Decisions []BatchID
	// Probes are what AppendProbe has made, end to end.
	Probes []byte
}

// A Probe is an op that is run only to find the cells that it reads, after the earlier ones on its key.
type Probe struct {
	op.Op
	// Batch, unless zero, is where the op was sent. Once that is applied, the probe is passed over.
	Batch BatchID
	// Bare runs the op as if its rule kept only the count.
	Bare bool
}

// AppendProbe appends a probe.
func AppendProbe(dst []byte, o *op.Op, in BatchID, bare bool) []byte {
	if dst = appendNumbers(appendOp(dst, o, op.Joined|localFlags, bare), in.Sequence); in.Sequence != 0 {
		dst = append(dst, in.Writer[:]...)
	}
	return dst
}

// shortItemBytes is what a probe or a cell with a short key takes. Room for them is guessed from it.
const shortItemBytes = 16

// DecodeProbes reads a Read's probes, and keeps pointing into them.
func DecodeProbes(encoded []byte) (probes []Probe, err error) {
	d := decode(encoded)
	probes = slices.Grow(probes, min(len(encoded)/shortItemBytes, MaxCallOps))
	for len(d.Rest) > 0 && len(probes) < MaxCallOps {
		probes = append(probes, Probe{})
		p := &probes[len(probes)-1]
		p.Bare = d.op(&p.Op)
		if p.Batch.Sequence = d.Varint(); p.Batch.Sequence != 0 {
			p.Batch.Writer = d.writer()
		}
	}
	return probes, d.end()
}

func (d *decoder) writer() (id WriterID) {
	copy(id[:], d.Bytes(uint64(len(id))))
	return id
}

// Append appends the read.
func (r *Read) Append(dst []byte) []byte {
	dst = appendList(appendNumbers(dst, r.Floor, r.Now), r.Marks, func(dst []byte, w WriterID) []byte { return append(dst, w[:]...) })
	dst = appendList(dst, r.Decisions, func(dst []byte, b BatchID) []byte { return appendNumbers(append(dst, b.Writer[:]...), b.Sequence) })
	return append(dst, r.Probes...)
}

// DecodeRead reads what Append wrote, and keeps pointing into it.
func DecodeRead(encoded []byte) (Read, error) {
	d := decode(encoded)
	r := Read{Floor: d.Varint(), Now: d.Varint(), Marks: list(d, d.writer)}
	r.Decisions = list(d, func() BatchID { return BatchID{d.writer(), d.Varint()} })
	r.Probes = d.Rest
	return r, d.err()
}

// Cells are the reply to a Read: the query that it came to, answered as of one position.
type Cells struct {
	Position int64
	cell.Query
	cell.Answer
}

// Append appends the cells.
func (c *Cells) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(appendNumbers(dst, c.Position), uint64(len(c.Names)))
	for i, name := range c.Names {
		dst = appendCell(dst, cell.Cell{Name: name, Value: c.Values[i]})
	}
	dst = binary.AppendUvarint(dst, uint64(len(c.Spans)))
	for i, span := range c.Spans {
		dst = appendNumbers(cell.AppendText(cell.AppendText(dst, span.From), span.To), int64(span.Limit))
		dst = appendNext(appendList(dst, c.Pages[i].Cells, appendCell), c.Pages[i].Next)
	}
	return dst
}

func appendCell(dst []byte, c cell.Cell) []byte { return cell.List(dst).Append(c.Name, c.Value) }

// DecodeCells reads what Append wrote, and keeps pointing into it.
func DecodeCells(encoded []byte) (Cells, error) {
	d := decode(encoded)
	c := Cells{Position: d.Varint()}
	names := d.Uvarint()
	room := int(min(names, uint64(len(encoded)/shortItemBytes)))
	for c.Names, c.Values = slices.Grow(c.Names, room), slices.Grow(c.Values, room); names > 0 && !d.Failed(); names-- {
		c.Names, c.Values = append(c.Names, d.Text()), append(c.Values, d.Text())
	}
	for n := d.Uvarint(); n > 0 && !d.Failed(); n-- {
		c.Spans = append(c.Spans, cell.Span{From: d.Text(), To: d.Text(), Limit: int(d.Varint())})
		cells := list(d, func() cell.Cell { return cell.Cell{Name: d.Text(), Value: d.Text()} })
		c.Pages = append(c.Pages, cell.Page{Cells: cells, Next: d.next()})
	}
	return c, d.end()
}

// MaxRunSequence is the last sequence number that a slot can remember.
const MaxRunSequence = 1<<44 - 1

// AppendRun starts a Run: ops for the server to run itself, as AppendOp makes
// them. A writer has one Run under way at a time, and repeats it unchanged.
func AppendRun(dst []byte, id BatchID) []byte {
	return appendNumbers(append(dst, id.Writer[:]...), id.Sequence)
}

// AppendOp appends an op of a Run.
func AppendOp(dst []byte, o *op.Op) []byte { return appendOp(dst, o, localFlags, false) }

// DecodeRun appends a Run's ops to some, and keeps pointing into it.
func DecodeRun(encoded []byte, ops []op.Op) (BatchID, []op.Op, error) {
	d := decode(encoded)
	id := BatchID{d.writer(), d.Varint()}
	if id.Sequence < 1 || id.Sequence > MaxRunSequence {
		d.Fail()
	}
	for len(d.Rest) > 0 && len(ops) < MaxCallOps {
		ops = append(ops, op.Op{})
		d.op(&ops[len(ops)-1])
	}
	return id, ops, d.end()
}
