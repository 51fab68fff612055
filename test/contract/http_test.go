package contract

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

// A reply holds any reply of the HTTP API, or a problem.
type reply struct {
	Code, Detail, Key, ID, State, Cursor string

	Field                       *string
	Value                       *int64
	Changed, Counted, Estimated *bool
	HasMember                   bool `json:"has_member"`
	Delta                       int64
	Values                      []int64
	Fields                      map[string]int64
	Points                      []point

	Counts, Results, Changes, Holds []reply
}

// shown renders a member of a reply, which must be there.
func shown[Value any](member *Value) string {
	if member == nil {
		return "!missing"
	}
	return fmt.Sprint(*member)
}

func (r reply) render(c call) string {
	if r.Code != "" {
		return renderRefusal(r.Code, r.Detail)
	}
	switch c.name {
	case "batch", "atomic":
		var parts []string
		for i, result := range r.Results {
			parts = append(parts, result.render(c.batch[i]))
		}
		return renderBatch(parts)
	case "get", "fields", "counts", "list":
		return r.renderCounts(c)
	case "set", "tally":
		return done
	case "add":
		return shown(r.Value)
	case "view":
		if r.Counted == nil {
			return renderWords(shown(r.Value), "undecided")
		}
		return renderWords(shown(r.Value), shown(r.Counted))
	case "members/add", "members/remove":
		return renderWords(shown(r.Value), shown(r.Changed))
	case "visitors":
		return renderWords(shown(r.Value), renderPrecision(shown(r.Estimated) != "false"))
	case "history":
		return renderPoints(r.Points)
	case "top":
		return renderList(each(r.Counts, func(r reply) string { return r.Key + "=" + shown(r.Value) }))
	case "hold":
		return renderWords(r.State, renderList(r.Values))
	case "confirm", "cancel":
		return r.State
	case "state":
		return renderWords(r.State, renderList(each(r.Changes, func(r reply) string {
			return renderChange(r.Key, shown(r.Field), r.Field != nil, r.Delta)
		})))
	case "holds":
		return renderList(each(r.Holds, func(r reply) string { return r.ID }))
	}
	return shown(r.Changed)
}

func (r reply) renderCounts(c call) string {
	var parts []string
	for i, count := range r.Counts {
		switch {
		case count.Key != keysOf(c)[i] || count.Value == nil:
			return fmt.Sprintf("!the count of %q in place %d", count.Key, i)
		case c.name == "fields":
			parts = append(parts, renderFields(count.Fields))
		default:
			parts = append(parts, renderListed(*count.Value, shown(count.Estimated) == "true", count.HasMember))
		}
	}
	return renderList(parts)
}

// The paths of the reads, and of the writes that are not served at their names.
var (
	readPaths = map[string]string{
		"get": "counts", "fields": "counts", "counts": "counts", "list": "counts",
		"visitors": "visitors", "history": "history", "top": "top", "state": "holds", "holds": "holds",
	}
	writePaths = map[string]string{"hold": "holds", "confirm": "holds/confirm", "cancel": "holds/cancel"}
)

func keysOf(c call) []string {
	if key, ok := c.args["key"]; ok {
		return []string{key}
	}
	return c.keys
}

// asWrite returns the name and the body of a write.
func asWrite(c call) (name string, body map[string]any) {
	body = map[string]any{}
	for name, text := range c.args {
		if body[name] = text; slices.Contains([]string{"delta", "value", "min", "max"}, name) {
			body[name] = json.Number(text)
		}
	}
	switch c.name {
	case "tally":
		return "add", body
	case "persist":
		body["ttl"] = "never"
		return "expire", body
	case "hold":
		body["changes"] = each(c.batch, func(c call) any { _, change := asWrite(c); return change })
	case "atomic":
		body["atomic"] = true
		fallthrough
	case "batch":
		var ops []any
		for _, inner := range c.batch {
			name, op := asWrite(inner)
			op["op"], ops = name, append(ops, op)
		}
		body["ops"] = ops
		return "batch", body
	}
	return c.name, body
}

func newRequest(ctx context.Context, base string, c call) (*http.Request, error) {
	if path, isRead := readPaths[c.name]; isRead {
		query := url.Values{"key": c.keys}
		for name, text := range c.args {
			query.Set(name, text)
		}
		return http.NewRequestWithContext(ctx, http.MethodGet, base+"/v1/"+path+"?"+query.Encode(), nil)
	}
	name, body := asWrite(c)
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return http.NewRequestWithContext(ctx, http.MethodPost, base+"/v1/"+cmp.Or(writePaths[name], name), bytes.NewReader(text))
}

// statuses gives the status that goes with each code, and with none.
var statuses = map[string]int{
	"": 200, "invalid": 400, "needs_strong": 400, "not_kept": 400, "too_large": 413, "id_reused": 422,
	"wrong_kind": 409, "overflow": 409, "out_of_bounds": 409, "too_many_keys": 409,
	"has_holds": 409, "key_expires": 409, "unknown_hold": 409, "confirmed": 409, "cancelled": 409, "expired": 409,
}

func httpFront(base string) front {
	return func(ctx context.Context, c call) (string, error) {
		if c.name == "holds" {
			c.args = map[string]string{"state": "held", "limit": strconv.Itoa(holdsPerPage)}
		}
		r, err := exchange(ctx, base, c)
		for page := r; err == nil && page.Cursor != ""; r.Holds = append(r.Holds, page.Holds...) {
			c.args["cursor"] = page.Cursor
			page, err = exchange(ctx, base, c)
		}
		return r.render(c), err
	}
}

func exchange(ctx context.Context, base string, c call) (r reply, err error) {
	request, err := newRequest(ctx, base, c)
	if err != nil {
		return r, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // a spare connection would hold up the server's next stop
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	if err = json.NewDecoder(response.Body).Decode(&r); err == nil && response.StatusCode != statuses[r.Code] {
		err = fmt.Errorf("status %d with the code %q", response.StatusCode, r.Code)
	}
	return r, err
}
