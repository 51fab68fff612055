//go:build external && linux

package soak

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/reckon/reckon/internal/op"
)

type httpFront struct {
	client  *http.Client
	address string
}

func newHTTPFront(address string) httpFront {
	return httpFront{&http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: maxInFlight}}, address}
}

type object = map[string]any

// write returns the name of a write's call, and its body.
func write(r request) (name string, body object) {
	o := r[0]
	name, body = verbs[o.Code], object{}
	fieldName := "member"
	if o.Kind == op.Hash {
		fieldName = "field"
	}
	for member, text := range map[string][]byte{"key": o.Key, "id": o.ID, "visitor": o.Visitor, fieldName: o.Field} {
		if len(text) > 0 {
			body[member] = string(text)
		}
	}
	if o.Flags.Has(op.HasMin) {
		body["min"], body["max"] = o.Min, o.Max
	}
	if o.Expiry != 0 {
		body["ttl"] = fmt.Sprint(o.Expiry, "ms")
	}
	var headed []object
	for i := range r[1:] {
		name, part := write(r[1+i : 2+i])
		if headed = append(headed, part); o.Code == op.Atomic {
			part["op"] = name
		}
	}
	switch {
	case o.Code == op.Add || o.Code == op.Reserve:
		body["delta"] = o.Amount
	case o.Code == op.Set:
		body["value"] = o.Amount
	case o.Code == op.Atomic:
		body["ops"], body["atomic"] = headed, true
	case o.Code == op.Hold:
		name, body["changes"] = "holds", headed
	case o.Code == op.Confirm || o.Code == op.Cancel:
		name = "holds/" + name
	case o.Kind == op.Sketch:
		name = "sketches/add"
	case o.Code == op.Insert:
		name = "members/add"
	case o.Kind == op.MemberSet:
		name = "members/remove"
	}
	return name, body
}

// query returns the path of a read.
func query(r request) string {
	o, name, values := r[0], verbs[r[0].Code], url.Values{}
	for _, o := range r {
		values.Add("key", string(o.Key))
	}
	switch o.Code {
	case op.Get, op.Count:
		if name = "counts"; o.Kind == op.Hash {
			values.Set("field", string(o.Field))
		}
	case op.History:
		from, to := aroundToday()
		values.Set("from", from)
		values.Set("to", to)
	case op.Top:
		values = url.Values{"prefix": {string(o.Key)}, "limit": {fmt.Sprint(topLimit)}}
	}
	return name + "?" + values.Encode()
}

// fetch makes a GET or, with a body, a POST.
func (f httpFront) fetch(ctx context.Context, path string, body object) ([]byte, error) {
	method, text := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		text, _ = json.Marshal(body) // it holds only text and numbers
	}
	asked, err := http.NewRequestWithContext(ctx, method, "http://"+f.address+path, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	response, err := f.client.Do(asked)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func (f httpFront) call(ctx context.Context, r request) (reply, error) {
	path, body := query(r), object(nil)
	if r[0].Code.IsWrite() {
		path, body = write(r)
	}
	text, err := f.fetch(ctx, "/v1/"+path, body)
	if err != nil {
		return reply{}, err
	}
	type count struct {
		Key   string
		Value int64
	}
	var answer struct {
		Code, Detail, Outcome, State string
		Value                        *int64
		Changed                      *bool
		Counts, Points, Results      []count
	}
	switch err := json.Unmarshal(text, &answer); {
	case err != nil:
		return reply{}, op.Errorf(op.Invalid, "the reply is %q: %v", text, err)
	case answer.Code != "":
		return reply{}, &op.Error{Reason: op.Reason(answer.Code), Detail: answer.Detail, OutcomeUnknown: answer.Outcome == "unknown"}
	case r[0].Code == op.Set || r[0].Kind == op.Sketch:
		return reply{}, nil
	case answer.State != "":
		return stated(answer.State), nil
	case answer.Changed != nil:
		return changed(*answer.Changed), nil
	case answer.Value != nil:
		return valued(*answer.Value), nil
	}
	got := reply{ranks: map[string]int64{}}
	for _, counts := range [][]count{answer.Counts, answer.Points, answer.Results} {
		for _, c := range counts {
			if r[0].Code == op.Top {
				got.ranks[c.Key] = c.Value
			} else {
				got.values = append(got.values, c.Value)
			}
		}
	}
	return got, nil
}
