package httpapi

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/reckon/reckon/internal/op"
)

const (
	jsonType = "application/json"

	// An exchange that has grown past these sizes is not kept for reuse.
	maxPooledBytes = 1 << 20
	maxPooledOps   = 4096

	// net/http sends a longer body in chunks unless it is told the length.
	maxUnchunkedBytes = 2048
)

// An exchange is one request and its reply. Its buffers serve one request after another.
type exchange struct {
	writer  http.ResponseWriter
	request *http.Request

	limited io.LimitedReader
	body    bytes.Buffer
	decoder
	reply reply
}

// recycle readies x for another request, and reports whether it is worth keeping.
func (x *exchange) recycle() bool {
	if x.body.Cap()+cap(x.texts)+cap(x.reply.bytes) > maxPooledBytes || cap(x.ops) > maxPooledOps {
		return false
	}
	x.writer, x.request, x.limited.R = nil, nil, nil
	x.body.Reset()
	x.reset()
	x.reply = reply{bytes: x.reply.bytes[:0]}
	return true
}

// readBody takes in the whole body and points the decoder at it. The buffer
// grows with what arrives, never with what Content-Length promises.
func (x *exchange) readBody() *op.Error {
	if err := checkFormat(x.request.Header); err != nil {
		return err
	}
	size := x.request.ContentLength
	var err error
	if size <= op.MaxRequestBytes {
		x.limited = io.LimitedReader{R: x.request.Body, N: op.MaxRequestBytes + 1}
		size, err = x.body.ReadFrom(&x.limited)
	}
	switch {
	case size > op.MaxRequestBytes:
		x.writer.Header().Set("Connection", "close")
		return op.Errorf(op.TooLarge, "the body is over the limit of %d bytes", op.MaxRequestBytes)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return op.Errorf(timeout, "the body did not arrive in time")
	case err != nil:
		return op.Errorf(op.Invalid, "the body cannot be read: %v", err)
	case size == 0:
		return op.Errorf(op.Invalid, "the body is empty, but must be a JSON object")
	}
	x.start(&x.body)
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

func (x *exchange) sendJSON() {
	x.reply.raw("\n")
	x.send(http.StatusOK, jsonType)
}

func (x *exchange) send(status int, contentType string) {
	header := x.writer.Header()
	header["Content-Type"] = []string{contentType}
	if size := len(x.reply.bytes); size > maxUnchunkedBytes {
		header.Set("Content-Length", strconv.Itoa(size))
	}
	x.writer.WriteHeader(status)
	// A failed write means that the client has gone, and there is no one to tell.
	_, _ = x.writer.Write(x.reply.bytes)
}
