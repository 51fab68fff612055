package load

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A template is one op's bytes with gaps in them. To send an op, a connection
// makes one value for each source and then runs the steps.
type template struct {
	sources    []source
	steps      []step
	tail       []byte // what follows the last step
	keysPerOp  uint64
	usesMember bool

	keyPattern string
	keySources int // where the sources of the op's present key begin
}

// A form is a way to fill a gap.
type form uint8

const (
	keyNumber form = iota
	keyUUID
	keySlug
	keyGroup
	member
	serialNumber
	uniqueID
)

type source struct {
	form     form
	drawsKey bool // a new key is drawn first
}

// A step writes a literal and then a value or, if lengthOf is set, the length
// of a text that is yet to come: fixedBytes and the sizes of those values.
type step struct {
	literal    []byte
	value      int
	lengthOf   []int
	fixedBytes int
}

var placeholder = regexp.MustCompile(`\{[a-z]+\}`)

func newTemplate(keyPattern string) (*template, error) {
	found := placeholder.FindAllString(strings.Replace(keyPattern, "{group}", "", 1), -1)
	if len(found) != 1 || !slices.Contains([]string{"{n}", "{uuid}", "{slug}"}, found[0]) {
		return nil, fmt.Errorf("the key pattern %q must hold one placeholder, {n}, {uuid} or {slug}, besides any {group}", keyPattern)
	}
	return &template{keyPattern: keyPattern, keySources: -1}, nil
}

func (t *template) addLiteral(text string) { t.tail = append(t.tail, text...) }

// addText adds text whose placeholders become gaps.
func (t *template) addText(text string) error {
	for {
		at := placeholder.FindStringIndex(text)
		if at == nil {
			t.addLiteral(text)
			return nil
		}
		t.addLiteral(text[:at[0]])
		if err := t.addPlaceholder(text[at[0]:at[1]]); err != nil {
			return err
		}
		text = text[at[1]:]
	}
}

func (t *template) addPlaceholder(name string) error {
	switch name {
	case "{newkey}":
		t.keySources = -1
		return t.addText(t.keyPattern)
	case "{key}":
		return t.addText(t.keyPattern)
	case "{n}":
		t.addKeyGap(keyNumber)
	case "{uuid}":
		t.addKeyGap(keyUUID)
	case "{slug}":
		t.addKeyGap(keySlug)
	case "{group}":
		t.addKeyGap(keyGroup)
	case "{member}":
		t.usesMember = true
		t.addGap(member, 0)
	case "{serial}":
		t.addGap(serialNumber, 0)
	case "{id}":
		t.addGap(uniqueID, 0)
	default:
		return fmt.Errorf("unknown placeholder %s: use {key}, {newkey}, {n}, {uuid}, {slug}, {group}, {member}, {serial} or {id}", name)
	}
	return nil
}

func (t *template) addKeyGap(f form) {
	if t.keySources < 0 {
		t.keySources = len(t.sources)
		t.sources = append(t.sources, source{form: f, drawsKey: true})
		t.keysPerOp++
	}
	t.addGap(f, t.keySources)
}

// addGap adds a gap that shares the first source of its form from index from on, if there is one.
func (t *template) addGap(f form, from int) {
	index := from + slices.IndexFunc(t.sources[from:], func(s source) bool { return s.form == f })
	if index < from {
		index = len(t.sources)
		t.sources = append(t.sources, source{form: f})
	}
	t.steps, t.tail = append(t.steps, step{literal: t.tail, value: index}), nil
}

// addSized adds the length that text has once it is filled in, then separator, then text.
func (t *template) addSized(separator, text string) error {
	if !placeholder.MatchString(text) {
		t.addLiteral(strconv.Itoa(len(text)) + separator + text)
		return nil
	}
	at := len(t.steps)
	t.steps, t.tail = append(t.steps, step{literal: t.tail}), []byte(separator)
	if err := t.addText(text); err != nil {
		return err
	}
	length := &t.steps[at]
	length.fixedBytes = len(t.tail) - len(separator)
	for _, gap := range t.steps[at+1:] {
		length.fixedBytes += len(gap.literal)
		length.lengthOf = append(length.lengthOf, gap.value)
	}
	return nil
}

func (t *template) appendTo(dst []byte, values []value) []byte {
	for i := range t.steps {
		s := &t.steps[i]
		dst = append(dst, s.literal...)
		if s.lengthOf == nil {
			dst = append(dst, values[s.value].bytes()...)
			continue
		}
		n := s.fixedBytes
		for _, v := range s.lengthOf {
			n += len(values[v].bytes())
		}
		if n >= 10 && n < 100 { // most keys, without a call
			dst = append(dst, byte('0'+n/10), byte('0'+n%10))
		} else {
			dst = strconv.AppendInt(dst, int64(n), 10)
		}
	}
	return append(dst, t.tail...)
}

// Key returns the key that a key pattern gives to a number.
func Key(pattern string, number uint64) string {
	var v value
	v.setDecimal(number)
	pattern = strings.Replace(pattern, "{n}", string(v.bytes()), 1)
	v.setDecimal(number % groups)
	pattern = strings.Replace(pattern, "{group}", string(v.bytes()), 1)
	v.setSlug(number)
	pattern = strings.Replace(pattern, "{slug}", string(v.bytes()), 1)
	v.setUUID(number)
	return strings.Replace(pattern, "{uuid}", string(v.bytes()), 1)
}
