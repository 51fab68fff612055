package httpapi

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"strings"

	"github.com/reckon/reckon/internal/op"
)

const firstReadBytes = 512

// readBody takes in the whole body and points the decoder at it.
func (x *exchange) readBody() *op.Error {
	if err := checkFormat(x.request.Header); err != nil {
		return err
	}
	// A slow upload also pins the buffers that an earlier request left in x.
	// Those are only a saving, so they never take the budget's second half.
	if size := x.footprint(); size > smallBodyBytes && !x.borrowUpTo(size, x.budget.limit/2) {
		x.body, x.unread, x.reply.bytes, x.decoder = nil, bytes.Buffer{}, nil, decoder{loan: x.loan}
	}
	if err := x.receive(); err != nil {
		x.writer.Header().Set("Connection", "close")
		return err
	}
	if len(x.body) == 0 {
		return op.Errorf(op.Invalid, "the body is empty, but must be a JSON object")
	}
	x.unread = *bytes.NewBuffer(x.body)
	x.start(&x.unread)
	return nil
}

func (x *exchange) receive() *op.Error {
	for ended := false; max(x.request.ContentLength, int64(len(x.body))) <= op.MaxRequestBytes; {
		if ended {
			return nil
		}
		if err := x.makeBodyRoom(); err != nil {
			return err
		}
		n, err := x.request.Body.Read(x.body[len(x.body):cap(x.body)])
		x.body = x.body[:len(x.body)+n]
		switch {
		case errors.Is(err, io.EOF):
			ended = true
		case errors.Is(err, os.ErrDeadlineExceeded):
			return op.Errorf(timeout, "the body did not arrive in time")
		case err != nil:
			return op.Errorf(op.Invalid, "the body cannot be read: %v", err)
		}
	}
	return op.Errorf(op.TooLarge, "the body is over the limit of %d bytes", op.MaxRequestBytes)
}

// makeBodyRoom doubles the body's buffer if it is full. So it grows with what
// arrives, and a Content-Length that is only promised costs nothing.
func (x *exchange) makeBodyRoom() *op.Error {
	if len(x.body) < cap(x.body) {
		return nil
	}
	longest := op.MaxRequestBytes
	if promised := int(x.request.ContentLength); promised >= len(x.body) {
		longest = promised
	}
	size := min(max(2*cap(x.body), firstReadBytes), longest+1) // a spare byte, to see the end
	if len(x.body) < smallBodyBytes {
		size = min(size, smallBodyBytes)
	}
	if size > smallBodyBytes {
		if err := x.borrow(size - cap(x.body)); err != nil {
			return err
		}
	}
	x.body = append(make([]byte, 0, size), x.body...)
	return nil
}

func checkFormat(header http.Header) *op.Error {
	if encoding := header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return op.Errorf(unsupportedMediaType, "the body must not be compressed, but Content-Encoding is %.100q", encoding)
	}
	contentType := header.Get("Content-Type")
	if contentType == jsonType || contentType == "" {
		return nil
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	switch mediaType {
	// The last two are what curl and fetch send when they are not told a type.
	case jsonType, "application/x-www-form-urlencoded", "text/plain":
		if charset := parameters["charset"]; charset == "" || strings.EqualFold(charset, "utf-8") {
			return nil
		}
	}
	return op.Errorf(unsupportedMediaType, "the body must be %s in UTF-8, but Content-Type is %.100q", jsonType, contentType)
}
