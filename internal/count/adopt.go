package count

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// derivedFrom describes the rules as far as cells are derived from them: those
// that rank or cap their keys, and those that take keys away from a cap.
func derivedFrom(rules *config.Config) (text []byte) {
	for _, rule := range rules.Rules() {
		if capped := rule.MaxKeys > 0; rule.Top || capped || rule.Parent() != nil && rule.Parent().MaxKeys > 0 {
			text = fmt.Appendf(text, "%q %t %t\n", rule.Prefix, rule.Top, capped)
		}
	}
	return text
}

// outboxesFrom describes the rules as far as they say what enters an outbox, and in which of a cluster's spaces.
func outboxesFrom(rules *config.Config) (text []byte) {
	for _, rule := range rules.Rules() {
		for _, source := range rule.Sources {
			text = fmt.Appendf(text, "%q %q %t %q %s %t\n",
				source.Name, source.Prefix, source.Threshold > 0, rule.Prefix, rule.Class, rule.MaxKeys > 0)
		}
	}
	return text
}

// adopt derives cells anew, a round at a time, if the rules have changed. It
// walks the old derived cells and then the headers. Until it has ended the
// stored rules match none, so after a crash it starts again. The outboxes are
// only emptied: a mirror sees that the rules have changed, and fills its own.
func (s *Step) adopt(o *op.Op) {
	derived, from := derivedFrom(s.config), o.Field
	wanted := slices.Concat(derived, outboxesFrom(s.config))
	if len(from) == 0 {
		if bytes.Equal(s.cells.Get([]byte(adoptedName)), wanted) {
			return
		}
		s.cells.Put([]byte(adoptedName), present)
		s.bump(adoptionsName, +1)
		from = []byte(ruleKeysPrefix)
	}

	var next []byte
	switch cell.Family(from[0]) {
	case familyMeta:
		if next = s.clear(from, cell.PrefixEnd([]byte(ruleKeysPrefix))); next == nil {
			next = []byte{byte(familyOutbox)}
		}
	case familyOutbox:
		if next = s.clear(from, []byte{byte(familyOutbox) + 1}); next == nil {
			next = []byte{byte(familyRank)}
		}
	case familyRank:
		if next = s.clear(from, []byte{byte(familyRank) + 1}); next == nil && derived != nil {
			next = []byte{byte(familyHeader)}
		}
	default:
		next = s.derive(from)
	}
	if next == nil {
		s.cells.Put([]byte(adoptedName), wanted)
	}
	o.Changed, o.Found, o.Listing = true, next != nil, &op.Listing{Next: bytes.Clone(next)}
}

func (s *Step) clear(from, to []byte) (next []byte) {
	cells, next := s.cells.Range(from, to, maxScan)
	for _, c := range cells {
		s.cells.Put(c.Name, nil)
	}
	return next
}

func (s *Step) derive(from []byte) (next []byte) {
	headers, next := s.cells.Range(from, []byte{byte(familyHeader) + 1}, sweepCells)
	for _, c := range headers {
		k := &key{name: c.Name, rule: s.config.Rule(c.Name[1:])}
		k.decode(c.Value)
		s.countKey(k.rule, +1)
		s.rankKey(k)
	}
	return next
}
