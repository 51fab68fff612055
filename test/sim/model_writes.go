package sim

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

// total adds numbers exactly, and returns the nearest int64.
func total(numbers ...int64) (nearest int64, fits bool) {
	var sum big.Int
	for _, n := range numbers {
		sum.Add(&sum, big.NewInt(n))
	}
	switch {
	case sum.IsInt64():
		return sum.Int64(), true
	case sum.Sign() > 0:
		return math.MaxInt64, false
	}
	return math.MinInt64, false
}

// ownBounds returns the bounds that an op brings with it.
func ownBounds(o *op.Op) (least, most int64) {
	least, most = math.MinInt64, math.MaxInt64
	if o.Flags.Has(op.HasMin) {
		least = o.Min
	}
	if o.Flags.Has(op.HasMax) {
		most = o.Max
	}
	return least, most
}

// checkMove says why a number may not move by delta. Only a bound that it moves toward can stop it.
func (m *Model) checkMove(o *op.Op, prior, delta int64) op.Reason {
	rule := m.rules.Rule(o.Key)
	least, most := ownBounds(o)
	if o.Code == op.AddWithin {
		least, most = rule.Min, rule.Max
	}
	value, fits := total(prior, delta)
	highest, room := total(prior, delta, m.reserved(o))
	switch {
	case !fits:
		return op.Overflow
	case delta < 0 && value < max(least, rule.Min), delta > 0 && highest > min(most, rule.Max):
		return op.OutOfBounds
	case delta > 0 && !room:
		return op.Overflow
	}
	return ""
}

func (m *Model) add(o *op.Op, key Key, delta int64) Outcome {
	prior, _ := key.read(o)
	if reason := m.checkMove(o, prior, delta); reason != "" {
		return Outcome{Refused: reason}
	}
	return m.put(o, m.noted(o, key.with(o, prior+delta), delta), Outcome{Value: prior + delta, Hit: true})
}

func (m *Model) addWithin(o *op.Op, key Key) Outcome {
	least, most := ownBounds(o)
	wanted, fits := total(key.Value, o.Amount)
	value := min(max(wanted, least), most)
	if (!fits || value != wanted) && !o.Flags.Has(op.Saturate) {
		return Outcome{Value: key.Value, Prior: key.Value}
	}
	delta, fits := total(value, ^key.Value, 1)
	if !fits {
		return Outcome{Refused: op.Overflow}
	}
	if m.checkMove(o, key.Value, delta) == "" && m.isHeld(o) && o.Flags.Has(op.ExpiresIn|op.ExpiresAt) {
		return Outcome{Refused: op.HasHolds}
	}
	key.ExpiresAt, _ = m.expiryAfter(o, key)
	outcome := m.add(o, key, delta)
	if outcome.Hit {
		outcome.Prior = key.Value
	}
	return outcome
}

func (m *Model) set(o *op.Op, key Key) Outcome {
	prior, found := key.read(o)
	if o.Kind == op.Any && found && key.Kind != op.Counter {
		if o.Flags.Has(op.IfEqual | op.IfNotEqual) {
			return Outcome{Refused: op.WrongKind}
		}
		prior, key = 0, Key{ExpiresAt: key.ExpiresAt}
	}
	rule, equal := m.rules.Rule(o.Key), found && prior == o.Expected
	switch {
	case o.Flags.Has(op.IfAbsent) && found, o.Flags.Has(op.IfPresent) && !found,
		o.Flags.Has(op.IfEqual) && !equal, o.Flags.Has(op.IfNotEqual) && equal:
		return Outcome{Value: prior, Prior: prior}
	case m.isHeld(o):
		return Outcome{Refused: op.HasHolds}
	case o.Amount < rule.Min || o.Amount > rule.Max:
		return Outcome{Refused: op.OutOfBounds}
	}
	if o.Kind != op.Hash && !o.Flags.Has(op.KeepExpiry) {
		key.ExpiresAt = 0
	}
	key.ExpiresAt, _ = m.expiryAfter(o, key)
	return m.put(o, key.with(o, o.Amount), Outcome{Value: o.Amount, Prior: prior, Hit: true})
}

func (m *Model) delete(o *op.Op, key Key) Outcome {
	prior, found := key.read(o)
	switch {
	case m.isHeld(o):
		return Outcome{Refused: op.HasHolds}
	case !found:
		return Outcome{Value: key.Value}
	case o.Kind == op.Any:
		delete(m.keys, string(o.Key))
		return Outcome{Hit: true}
	case o.Kind == op.Counter || key.Value == 1:
		delete(m.keys, string(o.Key))
		return Outcome{Prior: prior, Hit: true}
	case o.Kind == op.Hash:
		key = key.withoutPast(string(o.Field))
	default:
		key = m.noted(o, key, -1)
	}
	key.Value, key.Entries = key.Value-1, maps.Clone(key.Entries)
	delete(key.Entries, string(o.Field))
	return m.put(o, key, Outcome{Value: key.Value, Prior: prior, Hit: true})
}

func (m *Model) expire(o *op.Op, key Key) Outcome {
	if m.isHeld(o) && !o.Flags.Has(op.Persist) {
		return Outcome{Refused: op.HasHolds}
	}
	if !key.exists() {
		return Outcome{}
	}
	var changed bool
	key.ExpiresAt, changed = m.expiryAfter(o, key)
	return m.put(o, key, Outcome{Hit: changed})
}

// expiryAfter returns the expiry that an op's flags leave a key with.
func (m *Model) expiryAfter(o *op.Op, key Key) (at int64, changed bool) {
	expires := key.ExpiresAt != 0
	switch {
	case o.Flags.Has(op.Persist):
		return 0, expires
	case o.Flags.Has(op.ExpiresIn):
		at = m.now + o.Expiry
	case o.Flags.Has(op.ExpiresAt):
		at = o.Expiry
	default:
		return key.ExpiresAt, false
	}
	if o.Flags.Has(op.IfNoExpiry) && expires || o.Flags.Has(op.IfExpiry) && !expires ||
		o.Flags.Has(op.IfLater) && (!expires || at <= key.ExpiresAt) || o.Flags.Has(op.IfSooner) && expires && at >= key.ExpiresAt {
		return key.ExpiresAt, false
	}
	return at, true
}

func (m *Model) insert(o *op.Op, key Key) Outcome {
	if o.Kind == op.Sketch {
		edit := key.sketch.Add(sketch.Hash(o.Field), nil)
		if len(edit.Bytes) == 0 {
			return Outcome{}
		}
		edited := edit.Bytes
		if edit.Offset > 0 {
			edited = slices.Clone(key.sketch)
			copy(edited[edit.Offset:], edit.Bytes)
		}
		return m.put(o, key.withSketch(edited), Outcome{Hit: true})
	}
	if _, found := key.read(o); found {
		return Outcome{Value: key.Value}
	}
	return m.put(o, m.noted(o, key.with(o, 0), +1), Outcome{Value: key.Value + 1, Hit: true})
}

func (k Key) withSketch(s sketch.Sketch) Key {
	var union sketch.Union
	union.Add(s)
	k.Kind, k.sketch = op.Sketch, s
	k.Value, _ = union.Count()
	return k
}

// put stores a key and returns the outcome, unless the key is new and its rule has no room for it.
func (m *Model) put(o *op.Op, key Key, outcome Outcome) Outcome {
	if m.keys[string(o.Key)].Kind != key.Kind && m.isCapped(o.Key) {
		return Outcome{Refused: op.TooManyKeys}
	}
	if m.keys[string(o.Key)] = key; key.ExpiresAt != 0 && key.ExpiresAt <= m.now {
		delete(m.keys, string(o.Key))
	}
	return outcome
}

// isCapped reports whether the other keys under a key's rule leave it no room.
func (m *Model) isCapped(key []byte) bool {
	rule, others := m.rules.Rule(key), int64(0)
	if rule.MaxKeys == 0 {
		return false
	}
	for name := range m.keysFrom([]byte(rule.Prefix)) {
		if name != string(key) && m.rules.Rule([]byte(name)) == rule {
			others++
		}
	}
	return others >= rule.MaxKeys
}

// keysFrom returns the keys that start with a prefix.
func (m *Model) keysFrom(prefix []byte) Keys {
	keys := Keys{}
	for name, key := range m.keys {
		if strings.HasPrefix(name, string(prefix)) {
			keys[name] = key
		}
	}
	return keys
}
