package httpapi

import (
	"cmp"
	"encoding/base64"
	"time"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

const defaultKeysLimit = 100

func (x *exchange) keys() *op.Error {
	x.arguments.defaultLimit(defaultKeysLimit)
	// A Scan takes any size as a hint. Here it is a limit, like that of the other lists.
	if err := (&op.Op{Code: op.Top, Amount: x.arguments.op.Amount}).Check(); err != nil {
		return err
	}
	result, err := x.read(op.Scan, op.Any, 0)
	if err != nil {
		return err
	}
	r := x.reply.raw(`{"keys":[`)
	for i, entry := range result.Listing.Entries {
		r.separate(i).raw(`{"key":`).text(string(entry.Name)).raw(`,"kind":`).text(entry.Holds.String())
		// One such key must not hide those around it.
		if !utf8.Valid(entry.Name) {
			r.raw(`,"not_text":true`)
		}
		r.raw("}")
	}
	r.raw("]")
	if next := result.Listing.Next; next != nil {
		r.raw(`,"cursor":`).text(base64.RawURLEncoding.EncodeToString(next))
	}
	r.raw("}")
	return x.sendJSON()
}

// rules says what can be asked about the keys that the caller may see.
func (s *Server) rules(x *exchange) *op.Error {
	rules := cmp.Or(s.node.Config(), config.Default())
	zone := rules.Calendar.Zone()
	r := x.reply.raw(`{"timezone":`).text(zone.String()).raw(`,"today":`).text(config.DateOf(time.Now().In(zone)).String()).raw(`,"rules":[`)
	listed := 0
	for _, rule := range rules.Rules() {
		if !x.grant.Covers(rule.Prefix) {
			continue
		}
		r.separate(listed).raw(`{"prefix":`).text(rule.Prefix).raw(`,"class":`).text(rule.Class.String()).raw(`,"top":`).boolean(rule.Top)
		if rule.History {
			r.raw(`,"history_days":`).integer(int64(rule.KeepHistory))
		}
		r.raw(`,"visitor_days":`).integer(int64(rule.KeepVisitors)).raw("}")
		listed++
	}
	r.raw("]}")
	return x.sendJSON()
}
