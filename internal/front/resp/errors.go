package resp

import (
	"errors"
	"strings"

	"github.com/reckon/reckon/internal/op"
)

// A redisError is an error line in Redis's words, its code included.
type redisError string

func (e redisError) Error() string { return string(e) }

const (
	errSyntax     redisError = "ERR syntax error"
	errNotInteger redisError = "ERR value is not an integer or out of range"
	errNoAuth     redisError = "NOAUTH Authentication required."
	errWrongPass  redisError = "WRONGPASS invalid username-password pair or user is disabled."
)

// Refusals that Redis has no counterpart for.
var (
	errTooManyOps   = op.Errorf(op.TooLarge, "the request has over %d ops or keys, which is the limit", op.MaxRequestOps)
	errTooManyBytes = op.Errorf(op.TooLarge, "the request is over %d bytes long, which is the limit", op.MaxRequestBytes)
	errOnlyIntegers = op.Errorf(op.Invalid, "value is not an integer or out of range: reckon stores only 64-bit integers")
)

// maxEchoBytes is how much of a client's text an error repeats.
const maxEchoBytes = 128

func clip(text []byte) []byte { return text[:min(len(text), maxEchoBytes)] }

func wrongArity(name string) redisError {
	return redisError("ERR wrong number of arguments for '" + name + "' command")
}

func unknownCommand(args [][]byte) redisError {
	text := "ERR unknown command '" + string(clip(args[0])) + "'"
	if len(args) == 1 {
		return redisError(text)
	}
	var list []byte
	for _, arg := range args[1:] {
		room := maxEchoBytes - len(list)
		if room <= 0 {
			break
		}
		list = append(list, '\'')
		list = append(list, arg[:min(len(arg), room)]...)
		list = append(list, "' "...)
	}
	return redisError(text + ", with args beginning with: " + string(list))
}

func discarded(cause string) redisError {
	return redisError("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(cause, "ERR "))
}

// failure returns the reply to a command that was refused before it reached the node.
func failure(err error) reply {
	return func(c *conn, _ []op.Op) { c.out.error(errorText(err)) }
}

func errorText(err error) string {
	if refusal, ok := errors.AsType[*op.Error](err); ok {
		return reasonText(refusal)
	}
	return err.Error()
}

// reasonText gives a refusal under its own code. One reply stands for a whole
// unit, so an aborted op reports what aborted it.
func reasonText(err *op.Error) string {
	if err.Reason == op.Aborted && err.Cause != nil {
		err = err.Cause
	}
	text := strings.ToUpper(string(err.Reason)) + " " + err.Detail
	if err.OutcomeUnknown {
		text += " (outcome unknown: the write may have been applied)"
	}
	return text
}

// redisText gives an op's refusal in Redis's words, if Redis has any for it.
func redisText(o *op.Op) string {
	switch {
	case o.Err.Reason == op.WrongKind:
		return wrongTypeText(o)
	case o.Err.Reason == op.Overflow && o.Code == op.AddWithin:
		return "ERR applied increment would overflow"
	case o.Err.Reason == op.Overflow:
		return "ERR increment or decrement would overflow"
	}
	return reasonText(o.Err)
}

// wrongTypeText allows for counters and sketches being one type, string, in Redis.
func wrongTypeText(o *op.Op) string {
	switch holds := o.Err.Holds; {
	case o.Kind == op.Sketch && holds == op.Counter:
		return "WRONGTYPE Key is not a valid HyperLogLog string value."
	case holds != op.Sketch || o.Kind.IsCollection():
		return "WRONGTYPE Operation against a key holding the wrong kind of value"
	case o.Code == op.Add || o.Code == op.AddWithin:
		return string(errNotInteger)
	}
	return "WRONGTYPE Key holds a HyperLogLog, whose bytes reckon does not give out: use PFCOUNT"
}
