package wire

import (
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/op"
)

// EdgeHeader carries an EdgeReport, on an edge's request for the greeting.
const EdgeHeader = "Reckon-Edge"

const (
	maxEdgeNameBytes    = 253 // that of a host
	maxEdgeProblemBytes = 300
)

// An EdgeReport is what an edge says of itself, for its centre's status.
type EdgeReport struct {
	Name                       string
	Unsent, OldestUnsentMillis int64
	// Problem says why the edge refuses writes.
	Problem string
}

// CheckEdgeName refuses a name that a centre would not list.
func CheckEdgeName(name string) *op.Error {
	if name == "" || len(name) > maxEdgeNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return op.Errorf(op.Invalid, "an edge's name must be 1 to %d bytes of text, with no control characters", maxEdgeNameBytes)
	}
	return nil
}

// Encode returns the value of an EdgeHeader.
func (r EdgeReport) Encode() string {
	return url.Values{
		"name":      {r.Name},
		"unsent":    {strconv.FormatInt(r.Unsent, 10)},
		"oldest_ms": {strconv.FormatInt(r.OldestUnsentMillis, 10)},
		"problem":   {r.Problem},
	}.Encode()
}

// DecodeEdgeReport reads an EdgeHeader, and keeps no more than the start of a long problem.
func DecodeEdgeReport(header string) (EdgeReport, bool) {
	values, err := url.ParseQuery(header)
	unsent, unsentErr := strconv.ParseInt(values.Get("unsent"), 10, 64)
	oldest, oldestErr := strconv.ParseInt(values.Get("oldest_ms"), 10, 64)
	name, problem := values.Get("name"), values.Get("problem")
	if err != nil || unsentErr != nil || oldestErr != nil || CheckEdgeName(name) != nil {
		return EdgeReport{}, false
	}
	problem = strings.ToValidUTF8(problem[:min(len(problem), maxEdgeProblemBytes)], "")
	return EdgeReport{Name: strings.Clone(name), Unsent: unsent, OldestUnsentMillis: oldest, Problem: strings.Clone(problem)}, true
}
