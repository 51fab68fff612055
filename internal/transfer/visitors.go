package transfer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/reckon/reckon/internal/config"
)

// A VisitorPattern picks Redis keys that hold a counter's visitors, and names that counter.
type VisitorPattern struct {
	glob   string
	from   *regexp.Regexp
	target string // a template for Expand
	field  []byte // nil for a counter
}

var placeholder = regexp.MustCompile(`\{([a-z]+)\}`)

// ParseVisitorPattern reads FROM=TO or FROM=TO#FIELD. In FROM, {date} stands
// for a date and any other {name} for any text, which TO may repeat.
func ParseVisitorPattern(text string) (p VisitorPattern, err error) {
	from, to, _ := strings.Cut(text, "=")
	to, field, isField := strings.Cut(to, "#")
	if from == "" || to == "" {
		return p, errors.New("write it as FROM=TO or FROM=TO#FIELD, such as 'article:unique:{id}=article:view:{id}#count' or 'uv:page:{date}=page'")
	}
	if isField {
		p.field = append([]byte{}, field...)
	}
	expression, literals := "(?s)^", placeholder.Split(from, -1)
	for i, name := range placeholder.FindAllStringSubmatch(from, -1) {
		stands := ".+"
		if name[1] == "date" {
			stands = `\d{8}|\d{4}-\d\d-\d\d`
		}
		expression += regexp.QuoteMeta(literals[i]) + "(?P<" + name[1] + ">" + stands + ")"
	}
	if p.from, err = regexp.Compile(expression + regexp.QuoteMeta(literals[len(literals)-1]) + "$"); err != nil {
		return p, err
	}
	for _, name := range placeholder.FindAllStringSubmatch(to, -1) {
		if p.from.SubexpIndex(name[1]) < 0 {
			return p, fmt.Errorf("%s is not in %q", name[0], from)
		}
	}
	p.glob = placeholder.ReplaceAllString(strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(from), "*")
	p.target = placeholder.ReplaceAllString(strings.ReplaceAll(to, "$", "$$"), "$$$0")
	return p, nil
}

// A visitorTarget is where a key's members go. Its date is 0 for all time.
type visitorTarget struct {
	key, field []byte
	date       config.Date
}

func (p *VisitorPattern) match(key string) (target visitorTarget, ok bool) {
	found := p.from.FindStringSubmatchIndex(key)
	if found == nil {
		return target, false
	}
	target = visitorTarget{key: p.from.ExpandString(nil, p.target, key, found), field: p.field}
	if p.from.SubexpIndex("date") < 0 {
		return target, true
	}
	digits := strings.Map(onlyDigits, string(p.from.ExpandString(nil, "${date}", key, found)))
	var err error
	target.date, err = config.ParseDate(digits[:4] + "-" + digits[4:6] + "-" + digits[6:])
	return target, err == nil
}
