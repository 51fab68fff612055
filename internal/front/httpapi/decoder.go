package httpapi

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/op"
)

// A decoder turns a request into ops. It walks the JSON token by token, so it
// stops at the first op past the limit and allocates nothing for an op.
type decoder struct {
	loan
	json jsontext.Decoder
	// texts holds the unescaped strings that the ops point into.
	texts []byte
	// arguments are those of the whole request; item and change are those of
	// the batch's op and the hold's change being read.
	arguments, item, change arguments
	ops                     []op.Op
	// calls says, in a batch, which write each item is.
	calls []*write
}

func (d *decoder) reset() {
	clear(d.ops)
	d.texts, d.ops, d.calls = d.texts[:0], d.ops[:0], d.calls[:0]
	d.arguments, d.item, d.change = arguments{}, arguments{}, arguments{}
}

func (d *decoder) start(body *bytes.Buffer) {
	// object finds duplicates itself, with one bit for each name.
	d.json.Reset(body, jsontext.AllowDuplicateNames(true))
}

// keep returns a copy of text that lasts until the reply is sent.
func (d *decoder) keep(text []byte) []byte {
	start := len(d.texts)
	d.texts = append(d.texts, text...)
	return d.texts[start:len(d.texts):len(d.texts)]
}

// addOp adds an op, and puts it before those that it heads, which have been read already.
func (d *decoder) addOp(o *op.Op) *op.Error {
	if len(d.ops) == op.MaxRequestOps {
		return op.Errorf(op.TooLarge, "the request is over the limit of %d ops or keys", op.MaxRequestOps)
	}
	if err := d.makeOpRoom(); err != nil {
		return err
	}
	d.ops = slices.Insert(d.ops, len(d.ops)-o.Heads(), *o)
	return nil
}

// makeOpRoom asks the budget for many ops, since each can take fifty times the bytes that name it.
func (d *decoder) makeOpRoom() *op.Error {
	if len(d.ops) < fewOps || len(d.ops) < cap(d.ops) {
		return nil
	}
	size := min(2*cap(d.ops), op.MaxRequestOps+1) // one more, to head an atomic batch
	if err := d.borrow((size - cap(d.ops)) * opBytes); err != nil {
		return err
	}
	d.ops = append(make([]op.Op, 0, size), d.ops...)
	return nil
}

func (d *decoder) addKey(key []byte) *op.Error {
	d.arguments.given |= paramKey
	return d.addOp(&op.Op{Key: key})
}

// document reads a body that is one object and nothing more.
func (d *decoder) document(allowed params, member func(params) *op.Error) *op.Error {
	if err := d.object(&d.arguments, allowed, member); err != nil {
		return err
	}
	if _, err := d.json.ReadToken(); !errors.Is(err, io.EOF) {
		return op.Errorf(op.Invalid, "the body goes on after its JSON object")
	}
	return nil
}

// object reads an object, noting its names in a. It calls member to read each value.
func (d *decoder) object(a *arguments, allowed params, member func(params) *op.Error) *op.Error {
	if err := d.open(jsontext.KindBeginObject, "expected a JSON object"); err != nil {
		return err
	}
	for d.json.PeekKind() != jsontext.KindEndObject {
		quoted, syntaxErr := d.json.ReadValue()
		if syntaxErr != nil {
			return malformed(syntaxErr)
		}
		name := d.unquote(quoted)
		p := allowed.lookUp(name)
		if p == 0 {
			return op.Errorf(op.Invalid, "unknown member %.*q; expected: %s", maxScalarBytes, name, allowed)
		}
		if err := a.note(p); err != nil {
			return err
		}
		if err := member(p); err != nil {
			return err
		}
	}
	return d.close()
}

// list reads the array that is the value of p. It calls item to read each element.
func (d *decoder) list(p params, item func() *op.Error) *op.Error {
	if err := d.open(jsontext.KindBeginArray, "expected a JSON array"); err != nil {
		return op.Errorf(err.Reason, "%s: %s", p, err.Detail)
	}
	for i := 0; d.json.PeekKind() != jsontext.KindEndArray; i++ {
		if err := item(); err != nil {
			return within(p.String(), i, err)
		}
	}
	return d.close()
}

func (d *decoder) open(kind jsontext.Kind, otherwise string) *op.Error {
	token, err := d.json.ReadToken()
	if err != nil {
		return malformed(err)
	}
	if token.Kind() != kind {
		return op.Errorf(op.Invalid, "%s", otherwise)
	}
	return nil
}

func (d *decoder) close() *op.Error {
	if _, err := d.json.ReadToken(); err != nil {
		return malformed(err)
	}
	return nil
}

// scalar reads the value of p as text, which lasts until the next read.
func (d *decoder) scalar(p params) ([]byte, *op.Error) {
	value, err := d.json.ReadValue()
	switch {
	case err != nil:
		return nil, malformed(err)
	case value.Kind() == jsontext.KindString:
		return d.unquote(value), nil
	case !integerParams.has(p):
		return nil, op.Errorf(op.Invalid, "%s must be a string", p)
	default:
		return value, nil
	}
}

func (d *decoder) boolean(p params) (bool, *op.Error) {
	value, err := d.json.ReadValue()
	switch {
	case err != nil:
		return false, malformed(err)
	case value.Kind() != jsontext.KindTrue && value.Kind() != jsontext.KindFalse:
		return false, op.Errorf(op.Invalid, "%s must be true or false", p)
	}
	return value.Kind() == jsontext.KindTrue, nil
}

// argument reads the value of p into a.
func (d *decoder) argument(a *arguments, p params) *op.Error {
	if p == paramChanges {
		return d.changes(a)
	}
	text, err := d.scalar(p)
	if err != nil {
		return err
	}
	return a.set(p, d.keep(text))
}

func (d *decoder) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	start := len(d.texts)
	d.texts, _ = jsontext.AppendUnquote(d.texts, quoted) // reading it has shown it to be valid
	return d.texts[start:]
}

func malformed(err error) *op.Error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return op.Errorf(op.Invalid, "the body is not valid JSON at byte %d: %.200v", syntax.ByteOffset, syntax.Err)
	}
	return op.Errorf(op.Invalid, "the body is not valid JSON: %v", err)
}
