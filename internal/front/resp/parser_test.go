package resp

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// parseStream feeds a parser piece bytes at a time, moving its buffer each time,
// and returns the commands and the error, if any, that ended them.
func parseStream(stream []byte, piece int) (commands [][]string, failure string) {
	p := parser{limits: guestLimits(0)}
	var buf []byte
	for chunk := range slices.Chunk(stream, piece) {
		for buf = slices.Concat(buf, chunk); len(buf) > 0; {
			args, size, err := p.next(buf)
			if err != nil {
				return commands, err.Error()
			}
			if size == 0 {
				break
			}
			command := []string{}
			for _, arg := range args {
				command = append(command, string(arg))
			}
			commands, buf = append(commands, command), buf[size:]
		}
	}
	return commands, ""
}

// FuzzParser also tries each argument as an integer, and as a pattern for the next.
func FuzzParser(f *testing.F) {
	for _, seed := range []string{
		wire("INCR", "a") + wire("ECHO", "\r\n", ""), "*0\r\n\r\nPING\n", `SET "a\x41\n" 'b\'c' d"e f"` + "\r\n", `GET "a"b` + "\n",
		"*1\r\n$99999999999999999999\r\n", "*-1\r\n", "*2\r\n$1\r\nab\r\n", "*1\r\n:1\r\n", "POST / HTTP/1.1\r\n",
		"0 -0 - 01 +1 -1 1e3 9223372036854775807 9223372036854775808 18446744073709551617\n",
		"-9223372036854775808 -9223372036854775809 9999999999999999999 -9999999999999999999\n",
		`video:*:[0-9]? video:a:b:42 a\*[^b-d]* a*e *a*b aab a* b` + "\n",
	} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, stream []byte, piece uint8) {
		commands, failure := parseStream(stream, len(stream)+1)
		cutCommands, cutFailure := parseStream(stream, int(piece)+1)
		if !slices.EqualFunc(commands, cutCommands, slices.Equal) || failure != cutFailure {
			t.Fatalf("whole: %q, %q; in pieces: %q, %q", commands, failure, cutCommands, cutFailure)
		}
		for _, command := range commands {
			for i, arg := range command {
				checkParseInt(t, arg)
				checkGlob(t, arg, command[(i+1)%len(command)])
			}
			if encoded := wire(command...); len(encoded) <= guestBytes {
				if again, _ := parseStream([]byte(encoded), len(encoded)); len(again) != 1 || !slices.Equal(again[0], command) {
					t.Fatalf("%q came back as %q", command, again)
				}
			}
		}
	})
}

func checkParseInt(t *testing.T, text string) {
	want, err := strconv.ParseInt(text, 10, 64)
	valid := err == nil && strconv.FormatInt(want, 10) == text
	if got, ok := parseInt([]byte(text)); ok != valid || ok && got != want {
		t.Fatalf("parseInt(%q) = %d, %v", text, got, ok)
	}
}

// Spoiling what has been checked shows that the parser does not go over it again.
func TestPartOfACommandIsNotParsedAgain(t *testing.T) {
	for _, command := range []string{wire(strings.Fields(strings.Repeat("key ", 1000))...), strings.Repeat("key ", 1000) + "\n"} {
		p := parser{limits: fullLimits()}
		for end := 1; end < len(command); end++ {
			buf := []byte(command[:end])
			clear(buf[1:max(1, end-len("$3\r\nkey\r\n"))])
			if _, size, err := p.next(buf); size != 0 || err != nil {
				t.Fatalf("after %d bytes: size %d, %v", end, size, err)
			}
		}
		if args, size, err := p.next([]byte(command)); len(args) != 1000 || size != len(command) || err != nil {
			t.Fatalf("got %d arguments, size %d, %v", len(args), size, err)
		}
	}
}

func checkGlob(t *testing.T, pattern, text string) {
	got := globMatches([]byte(pattern), []byte(text))
	if got && !bytes.HasPrefix([]byte(text), literalPrefix([]byte(pattern))) {
		t.Fatalf("%q matches %q without its prefix", text, pattern)
	}
	// path.Match differs on slashes, on characters of several bytes and on odd classes.
	alike := !strings.ContainsFunc(pattern+text, func(r rune) bool { return r == '/' || r == '[' || r > '~' })
	if want, err := path.Match(pattern, text); alike && err == nil && got != want {
		t.Fatalf("%q against %q: got %v", text, pattern, got)
	}
}

func TestGlobWithManyStarsEnds(t *testing.T) {
	if globMatches([]byte(strings.Repeat("a*", 250)+"b"), bytes.Repeat([]byte("a"), 512)) {
		t.Error("matched a text that has no b")
	}
}

func TestFastScanDoesNotPushOutSlowScan(t *testing.T) {
	const limit = 4
	table := newCursorTable(limit)
	slow := uint64(table.issue([]byte("slow")))
	for i := range 100 {
		want := fmt.Sprint(i)
		id := uint64(table.issue([]byte(want)))
		for range 2 {
			if got, _ := table.position(id); string(got) != want || id >= 1<<53 {
				t.Fatalf("cursor %d stands at %q, want %q", id, got, want)
			}
		}
	}
	if got, _ := table.position(slow); string(got) != "slow" {
		t.Errorf("the slow cursor stands at %q", got)
	}
	for range 100 {
		table.issue([]byte("abandoned"))
	}
	if len(table.byID) != 2*limit {
		t.Errorf("the table holds %d cursors, want %d", len(table.byID), 2*limit)
	}
}
