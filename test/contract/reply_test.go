package contract

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// done is the reply of a call that gives nothing.
	done = "ok"
	// anyWord matches any one word. A front gives it for a part that its replies
	// leave out, as RESP gives only a call's main value.
	anyWord = "_"
)

func each[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func renderRefusal(code, detail string) string { return "!" + code + "«" + detail + "»" }

func renderWords(words ...any) string { return renderList(words) }

func renderList[Item any](items []Item) string {
	return cmp.Or(strings.Trim(fmt.Sprint(items), "[]"), "none")
}

func renderFields[Number any](fields map[string]Number) string {
	return "{" + strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(fields), "map["), "]") + "}"
}

func renderBatch(replies []string) string { return strings.Join(replies, " | ") }

func renderPrecision(estimated bool) string {
	if estimated {
		return "estimated"
	}
	return "exact"
}

// renderListed renders one key of a list page: 7, ~7 if that is an estimate, 7* if it has the member.
func renderListed(value int64, estimated, hasMember bool) string {
	text := strconv.FormatInt(value, 10)
	if estimated {
		text = "~" + text
	}
	if hasMember {
		text += "*"
	}
	return text
}

func renderPair(name string, value int64) string { return fmt.Sprint(name, "=", value) }

func renderChange(key, field string, isField bool, delta int64) string {
	if isField {
		key += "." + field
	}
	return renderPair(key, delta)
}

type point struct {
	Start time.Time
	Value int64
}

// renderPoints gives the number of points, and then those that are not zero.
func renderPoints(points []point) string {
	words := []string{strconv.Itoa(len(points))}
	for i, p := range points {
		if i > 0 && !p.Start.After(points[i-1].Start) {
			return fmt.Sprintf("!point %d is out of order", i)
		}
		if p.Value != 0 {
			words = append(words, renderPair(p.Start.Format(time.RFC3339), p.Value))
		}
	}
	return renderList(words)
}

var (
	detailPattern = regexp.MustCompile(`«[^»]*»`)
	quotaPattern  = regexp.MustCompile(`^(\d+)x (.*)`)
)

// checkReplies holds the replies to a line's calls to what the line wants.
func checkReplies(replies []string, want string) error {
	choices, saying, _ := strings.Cut(want, " saying ")
	rest := slices.Clone(replies)
	for choice := range strings.SplitSeq(choices, " or ") {
		quota, before := quotaPattern.FindStringSubmatch(choice), len(rest)
		if quota != nil {
			choice = quota[2]
		}
		rest = slices.DeleteFunc(rest, func(reply string) bool { return matches(reply, choice) && strings.Contains(reply, saying) })
		if matched := strconv.Itoa(before - len(rest)); quota != nil && matched != quota[1] {
			return fmt.Errorf("%s replies were %s, want %s of them, in %q", matched, choice, quota[1], replies)
		}
	}
	if len(rest) > 0 {
		return fmt.Errorf("got %s, want %s", rest[0], want)
	}
	return nil
}

func matches(reply, want string) bool {
	if want == "*" {
		return !strings.Contains(reply, "!")
	}
	return slices.EqualFunc(strings.Fields(detailPattern.ReplaceAllString(reply, "")), strings.Fields(want), func(got, want string) bool {
		return got == want || (got == anyWord || want == anyWord) && !strings.Contains(got+want, "!")
	})
}
