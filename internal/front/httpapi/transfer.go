package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/transfer"
)

const (
	binaryType = "application/octet-stream"
	// streamBytes is what an export or a backup is charged against the budget, which so bounds their number.
	streamBytes = op.MaxRequestBytes
)

func (s *Server) transferRoutes() []route {
	return []route{
		{method: http.MethodPost, path: "/v1/import", callers: admins, serve: s.importBatch},
		{method: http.MethodGet, path: "/v1/export", callers: admins, query: paramPrefix, serve: s.export("application/jsonl", transfer.ExportJSONL)},
		{method: http.MethodGet, path: "/v1/export.csv", callers: admins, query: paramPrefix, serve: s.export("text/csv", transfer.ExportCSV)},
		{method: http.MethodGet, path: "/v1/backup", callers: owners, serve: s.backup},
	}
}

func (s *Server) importBatch(x *exchange) *op.Error {
	if contentType := x.request.Header.Get("Content-Type"); contentType != binaryType {
		return op.Errorf(unsupportedMediaType, "the body must be %s as reckon import makes it, but Content-Type is %.100q", binaryType, contentType)
	}
	err := x.borrow(x.footprint() + transfer.MaxBatchRows*opBytes)
	if err == nil {
		err = x.receive()
	}
	if err != nil {
		x.writer.Header().Set("Connection", "close")
		return err
	}
	tally, err := transfer.Apply(x.request.Context(), x.grant.On(s.node), x.body)
	if err != nil {
		return err
	}
	var failure error
	if x.reply.bytes, failure = json.Marshal(tally, jsontext.AllowInvalidUTF8(true)); failure != nil {
		return op.Outage(failure)
	}
	return x.sendJSON()
}

type exporter func(ctx context.Context, n transfer.Node, out io.Writer, prefix string) error

func (s *Server) export(contentType string, write exporter) func(*exchange) *op.Error {
	return func(x *exchange) *op.Error {
		return s.stream(x, contentType, func(ctx context.Context, out io.Writer) error {
			if err := s.node.Checkpoint(ctx); err != nil { // which an edge refuses
				return err
			}
			return write(ctx, x.grant.On(s.node), out, string(x.arguments.op.Key))
		})
	}
}

func (s *Server) backup(x *exchange) *op.Error { return s.stream(x, binaryType, s.node.Backup) }

// stream sends a reply of any length. One that fails midway is cut off, so that no client takes it for whole.
func (s *Server) stream(x *exchange, contentType string, write func(context.Context, io.Writer) error) *op.Error {
	if err := x.borrow(streamBytes); err != nil {
		return err
	}
	x.writer.Header().Set("Content-Type", contentType)
	x.writer.Header().Set("X-Content-Type-Options", "nosniff")
	if x.request.Method == http.MethodHead {
		return nil
	}
	ctx, cancel := x.grant.While(x.request.Context())
	defer cancel()
	out := &download{writer: x.writer, control: http.NewResponseController(x.writer)}
	// The deadline for reading the request would end its context.
	_ = out.control.SetReadDeadline(time.Time{})
	err := write(ctx, out)
	out.extend()
	refusal, isRefusal := errors.AsType[*op.Error](err)
	switch {
	case err == nil:
		return nil
	case out.started:
		if ctx.Err() == nil {
			s.options.Logger.Error("a download has failed midway", "path", x.request.URL.Path, "error", err)
		}
		panic(http.ErrAbortHandler)
	case isRefusal:
		return refusal
	}
	return op.Outage(err)
}

// A download may take any time, as long as its client keeps reading.
type download struct {
	writer  io.Writer
	control *http.ResponseController
	started bool
}

// extend fails only on a connection that the next write will find closed.
func (d *download) extend() { _ = d.control.SetWriteDeadline(time.Now().Add(replyTimeout)) }

func (d *download) Write(text []byte) (int, error) {
	d.extend()
	d.started = true
	return d.writer.Write(text)
}
