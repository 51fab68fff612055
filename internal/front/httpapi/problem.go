package httpapi

import (
	"cmp"
	"net/http"

	"github.com/reckon/reckon/internal/op"
)

// The refusals that only this front makes.
const (
	notFound             op.Reason = "not_found"
	methodNotAllowed     op.Reason = "method_not_allowed"
	timeout              op.Reason = "timeout"
	unsupportedMediaType op.Reason = "unsupported_media_type"
	notText              op.Reason = "not_text"
)

func statusOf(reason op.Reason) int {
	switch reason {
	case op.Pending:
		return http.StatusAccepted
	case op.Invalid, op.NeedsStrong, op.NotKept:
		return http.StatusBadRequest
	case op.Unauthorized:
		return http.StatusUnauthorized
	case op.Forbidden:
		return http.StatusForbidden
	case notFound:
		return http.StatusNotFound
	case methodNotAllowed:
		return http.StatusMethodNotAllowed
	case timeout:
		return http.StatusRequestTimeout
	case op.WrongKind, op.Overflow, op.OutOfBounds, op.TooManyKeys, notText, op.OtherInstance, op.OtherRules,
		op.HasHolds, op.KeyExpires, op.UnknownHold, op.HoldConfirmed, op.HoldCancelled, op.HoldExpired:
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

// causeOf looks through an aborted unit to the refusal that aborted it.
func causeOf(err *op.Error) *op.Error { return cmp.Or(err.Cause, err) }

// noIndex is the index of a problem that is not that of one op in a batch.
const noIndex = -1

// problem writes a refusal in the form of RFC 9457.
func (r *reply) problem(err *op.Error, index int) {
	err = causeOf(err)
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
	if err.State != 0 {
		r.raw(`,"state":`).text(err.State.String())
	}
	if err.Breach != nil {
		r.breach(err.Breach)
	}
	if index != noIndex {
		r.raw(`,"index":`).integer(int64(index))
	}
	r.raw("}")
}

func (r *reply) breach(b *op.Breach) {
	r.raw(`,"key":`).text(b.Key)
	if b.IsField {
		r.raw(`,"field":`).text(b.Field)
	}
	if b.IsMax {
		r.raw(`,"bound":"max"`)
	} else {
		r.raw(`,"bound":"min"`)
	}
	r.raw(`,"limit":`).number(b.Bound).raw(`,"value":`).number(b.Value)
	if b.Reserved != 0 {
		r.raw(`,"reserved":`).number(b.Reserved)
	}
}

// errOutageUntold stands in for an outage's own words, which name the hosts, users and paths behind the server.
var errOutageUntold = op.Errorf(op.Unavailable, "the server is unavailable; its status and its log say why")

func (x *exchange) sendProblem(err *op.Error) {
	if x.grant != nil && x.grant.IsAnonymous() && causeOf(err).Reason == op.Unavailable {
		err = errOutageUntold
	}
	x.writer.Header().Set("X-Content-Type-Options", "nosniff")
	if causeOf(err).Reason == op.Unauthorized {
		x.writer.Header().Set("WWW-Authenticate", `Bearer realm="reckon"`)
	}
	if causeOf(err).Reason == op.Full {
		x.writer.Header().Set("Retry-After", "1")
	}
	x.reply.bytes = x.reply.bytes[:0]
	x.reply.problem(err, x.culprit)
	x.reply.raw("\n")
	x.send(statusOf(causeOf(err).Reason), "application/problem+json")
}

// within says where in a request a refusal arose.
func within(list string, index int, err *op.Error) *op.Error {
	return op.Errorf(err.Reason, "%s[%d]: %s", list, index, err.Detail)
}
