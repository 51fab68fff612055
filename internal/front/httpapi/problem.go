package httpapi

import (
	"net/http"

	"github.com/reckon/reckon/internal/op"
)

// The refusals that only this front makes.
const (
	unauthorized         op.Reason = "unauthorized"
	forbidden            op.Reason = "forbidden"
	notFound             op.Reason = "not_found"
	methodNotAllowed     op.Reason = "method_not_allowed"
	timeout              op.Reason = "timeout"
	unsupportedMediaType op.Reason = "unsupported_media_type"
	notText              op.Reason = "not_text"
)

func statusOf(reason op.Reason) int {
	switch reason {
	case op.Invalid, op.NeedsStrong:
		return http.StatusBadRequest
	case unauthorized:
		return http.StatusUnauthorized
	case forbidden:
		return http.StatusForbidden
	case notFound:
		return http.StatusNotFound
	case methodNotAllowed:
		return http.StatusMethodNotAllowed
	case timeout:
		return http.StatusRequestTimeout
	case op.WrongKind, op.Overflow, op.OutOfBounds, op.TooManyKeys, op.Aborted, notText:
		return http.StatusConflict
	case op.TooLarge:
		return http.StatusRequestEntityTooLarge
	case unsupportedMediaType:
		return http.StatusUnsupportedMediaType
	case op.IDReused:
		return http.StatusUnprocessableEntity
	case op.Full, op.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// problem writes a refusal in the form of RFC 9457.
func (r *reply) problem(err *op.Error) {
	status := statusOf(err.Reason)
	r.raw(`{"title":`).text(http.StatusText(status))
	r.raw(`,"status":`).integer(int64(status))
	r.raw(`,"code":`).text(string(err.Reason))
	r.raw(`,"detail":`).text(err.Detail)
	switch {
	case err.OutcomeUnknown:
		r.raw(`,"outcome":"unknown"`)
	case status == http.StatusServiceUnavailable:
		r.raw(`,"outcome":"not_applied"`)
	}
	r.raw("}")
}

func (x *exchange) sendProblem(err *op.Error) {
	x.writer.Header().Set("X-Content-Type-Options", "nosniff")
	if err.Reason == unauthorized {
		x.writer.Header().Set("WWW-Authenticate", `Bearer realm="reckon"`)
	}
	x.reply.bytes = x.reply.bytes[:0]
	x.reply.problem(err)
	x.reply.raw("\n")
	x.send(statusOf(err.Reason), "application/problem+json")
}

// within says where in a request a refusal arose.
func within(list string, index int, err *op.Error) *op.Error {
	return op.Errorf(err.Reason, "%s[%d]: %s", list, index, err.Detail)
}
