package table

import (
	"encoding/binary"
	"hash/maphash"
	"strconv"
)

const (
	maxDigits    = 19 // any 19 digits fit a uint64
	maxTemplates = 1 << 16
	// internAfter is how often a template is met before it is worth its memory.
	// The text around the last digits of a UUID is never met again.
	internAfter = 8
)

// A template is the text around a name's last number, as "video:" and ":views"
// are in "video:123:views".
type template struct {
	prefix, suffix string
	hash           uint64
	users          int
}

func (t *template) is(prefix, suffix []byte) bool {
	return t.users > 0 && t.prefix == string(prefix) && t.suffix == string(suffix)
}

// bytes is about what a template takes, with its place in the map.
func (t *template) bytes() int64 { return int64(80 + len(t.prefix) + len(t.suffix)) }

// names packs the names of records. A packed name starts with a uvarint. If
// that is odd, the rest of it is a template's id and the number follows;
// if even, the rest is a length and the name itself follows.
type names struct {
	seed       maphash.Seed
	templates  []template
	byHash     map[uint64]int
	last       int // the template last found there, which is most often the next
	freeIDs    []int
	bytes      int64 // of the templates in use
	candidates [1024]struct{ hash, met uint32 }
}

// pack appends name's packed form to dst. The caller must release it in the end.
func (n *names) pack(dst, name []byte) []byte {
	if start, end := lastNumber(name); start < end {
		if id, ok := n.intern(name[:start], name[end:], end-start); ok {
			n.templates[id].users++
			number, _ := parseNumber(name[start:end])
			return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(id)<<1|1), number)
		}
	}
	return append(binary.AppendUvarint(dst, uint64(len(name))<<1), name...)
}

func (n *names) intern(prefix, suffix []byte, digits int) (id int, ok bool) {
	if n.last < len(n.templates) && n.templates[n.last].is(prefix, suffix) {
		return n.last, true
	}
	hash := maphash.Bytes(n.seed, prefix) + 3*maphash.Bytes(n.seed, suffix)
	if id, ok := n.byHash[hash]; ok {
		n.last = id
		return id, n.templates[id].is(prefix, suffix)
	}
	// A lone digit is mostly a byte of some binary name, whose template would serve ten names at most.
	if digits < 2 {
		return 0, false
	}
	candidate := &n.candidates[hash%uint64(len(n.candidates))]
	if candidate.hash != uint32(hash>>32) {
		candidate.hash, candidate.met = uint32(hash>>32), 0
	}
	if candidate.met++; candidate.met < internAfter || len(n.byHash) == maxTemplates {
		return 0, false
	}
	candidate.met = 0
	if len(n.freeIDs) > 0 {
		id = pop(&n.freeIDs)
	} else {
		id = len(n.templates)
		n.templates = append(n.templates, template{})
	}
	n.templates[id] = template{prefix: string(prefix), suffix: string(suffix), hash: hash}
	n.byHash[hash] = id
	n.bytes += n.templates[id].bytes()
	return id, true
}

func (n *names) release(packed []byte) {
	lead, _ := uvarint(packed)
	if lead&1 == 0 {
		return
	}
	t := &n.templates[lead>>1]
	if t.users--; t.users == 0 {
		delete(n.byHash, t.hash)
		n.bytes -= t.bytes()
		*t = template{}
		n.freeIDs = append(n.freeIDs, int(lead>>1))
	}
}

// match reports whether body starts with name, packed, and how long that is.
func (n *names) match(body, name []byte) (length int, ok bool) {
	lead, width := uvarint(body)
	if lead&1 == 0 {
		length = width + int(lead>>1)
		return length, string(body[width:length]) == string(name)
	}
	t := &n.templates[lead>>1]
	start, end := len(t.prefix), len(name)-len(t.suffix)
	if start >= end || string(name[:start]) != t.prefix || string(name[end:]) != t.suffix {
		return 0, false
	}
	wanted, ok := parseNumber(name[start:end])
	number, numberWidth := uvarint(body[width:])
	return width + numberWidth, ok && number == wanted
}

// unpack appends the name that body starts with to dst, and returns its packed length.
func (n *names) unpack(dst, body []byte) (name []byte, length int) {
	lead, width := uvarint(body)
	if lead&1 == 0 {
		length = width + int(lead>>1)
		return append(dst, body[width:length]...), length
	}
	t := &n.templates[lead>>1]
	number, numberWidth := uvarint(body[width:])
	return append(strconv.AppendUint(append(dst, t.prefix...), number, 10), t.suffix...), width + numberWidth
}

// lastNumber finds the last digits of name that parseNumber takes. Leading
// zeros are left to the template, which keeps "video:07" apart from "video:7".
func lastNumber(name []byte) (start, end int) {
	isDigit := func(i int) bool { return name[i]-'0' <= 9 }
	for end = len(name); end > 0 && !isDigit(end-1); {
		end--
	}
	for start = end; start > 0 && end-start < maxDigits && isDigit(start-1); {
		start--
	}
	for start < end-1 && name[start] == '0' {
		start++
	}
	return start, end
}

// parseNumber reads digits that are the one way of writing their number.
func parseNumber(digits []byte) (number uint64, ok bool) {
	if len(digits) > maxDigits || len(digits) > 1 && digits[0] == '0' {
		return 0, false
	}
	for _, digit := range digits {
		if digit -= '0'; digit > 9 {
			return 0, false
		}
		number = number*10 + uint64(digit)
	}
	return number, true
}

// uvarint is binary.Uvarint for bytes that the table wrote itself. Without the
// checks it is small enough to inline.
func uvarint(b []byte) (value uint64, width int) {
	for ; b[width] >= 0x80; width++ {
		value |= uint64(b[width]&0x7f) << (7 * width & 63)
	}
	return value | uint64(b[width])<<(7*width&63), width + 1
}
