package transfer

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/internal/op"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("key\tvalue\r\né\t1234567\r\n")
	check(t, err)
	for _, text := range []string{
		"key,value\né,1234567",
		"\ufeff\"Key\";\"VALUE\"\r\né;1.234.567\r\n",
		utf16,
		"key,value\ré,1.234567E+06\r",
		"sep=;\nViews, \"all\" time\n\n;;\n note ; Value ; Key \n;;\nx; 1 234 567,00 ; é \n\n",
		"key, value,,\n é, \"1,234,567.0\",,\n,,,\n",
		"key\tfield\tvalue\né\t\t1'234'567\n",
		"key|value\né|+12,34,567\n",
	} {
		s := newSite(t, &clock{})
		s.mustImport(text)
		s.expect("é", 1234567)
		s.expectKeys(1)
	}
}

func TestBadCSVIsNamedByItsLine(t *testing.T) {
	s := newSite(t, &clock{})
	for text, want := range map[string]string{
		"":                                              "the file is empty",
		"a,1\nb,2":                                      `no header names the columns key and value (and field, if any); the file starts with "a,1"`,
		"PK\x03\x04":                                    "workbook",
		"key,value\na,1\nb,2\nTotal,3":                  `line 4: "Total" looks like the sum`,
		"key,value\na\x00,1":                            "write the cell as '%a%00",
		"reckon backup 1\n":                             "reckon restore",
		"k\x00e\x00y\x00":                               "UTF-16",
		"key,value,value\n":                             "line 1: the header has two columns named value",
		"title\n\nkey,value\na,1\n\nb,x":                `line 6: the value of "b" is "x", which is not a whole number`,
		"key,value\na,1.5":                              "not a whole number",
		"key,value\na,\"1,23\"":                         "not a whole number",
		"key,value\na,\"1.234,567.000\"":                "not a whole number",
		"key,value\na,1.000":                            "may group thousands or start decimals",
		"key;value\na;1,000":                            "may group thousands or start decimals",
		"key,value\na,1,000":                            "line 2: the row has 3 cells",
		"key,value\na,1.23E+15":                         "may have rounded",
		"key,value\n9.0072E+15,1":                       "line 2: \"9.0072E+15\" is how a spreadsheet shows",
		"key,value\na,9223372036854775808":              "does not fit",
		"key,value\na":                                  "is empty",
		"key,value\n,1":                                 "line 2: the key is empty",
		"key,value\ncaf\xe9,1":                          "is not UTF-8",
		"key,value\na,1\n\"b,2\nc,3":                    "line 3: extraneous or missing",
		"key,value\na,1\nb,1\na,1":                      `line 4: "a" comes twice; see line 2`,
		"key,field,value\na,f,1\na,f,2":                 `line 3: field "f" of "a" comes twice`,
		"key,field,value\na,f,1\nb,,1\na,,2":            `line 4: "a" comes as a counter, and also as a hash; see line 2`,
		"key,value\n" + strings.Repeat("k", 513) + ",1": "line 2: the key is 513 bytes long",
		"key,value\n" + strings.Repeat("k", 2<<20):      "line 2: the row is over",
		`{"key":"a","value":1}`:                         "does not start as those of reckon export",
	} {
		if _, err := s.tryImport(Importer{}, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.60q gave %v, want %s", text, err, want)
		}
	}
	s.expectKeys(0)
}

var awkwardKeys = []string{
	"=1+1", "+1", "-1", "@a", "\t=1", " =1", "a;=1", "a,\"@b", "'a", "'%41", "''", "a\r\nb", "\xff\x00", "007", "1.23E+15", "1-2", "12",
	"9007199254740992", "9007199254740993", "a ", "\"", "＝1", "\ufffd", "key",
}

func TestCSVHasNoFormulasAndImportsBack(t *testing.T) {
	c := &clock{}
	from, to := newSite(t, c), newSite(t, c)
	for i, key := range awkwardKeys {
		from.must(add(key, int64(i-3)))
	}
	for i := range 300 {
		from.must(op.Op{Code: op.Add, Kind: op.Hash, Key: []byte("hash"), Field: []byte(strings.Repeat("=", i%2) + fmt.Sprint(i)[:min(i, len(fmt.Sprint(i)))]), Amount: 2})
	}
	csvOf := func(s *site) string {
		var out bytes.Buffer
		check(t, ExportCSV(t.Context(), s, &out, ""))
		return out.String()
	}
	text := csvOf(from)
	for _, comma := range ",;\t" {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = comma, -1, true
		rows, err := reader.ReadAll()
		check(t, err)
		for _, row := range rows {
			for i, cell := range row {
				if cell = strings.TrimSpace(cell); cell != "" && strings.ContainsAny(cell[:1], "=+-@") && (comma != ',' || i != 2) {
					t.Errorf("split at %q, %q is a formula", comma, cell)
				}
			}
		}
	}
	to.mustImport(text)
	for i, key := range awkwardKeys {
		to.expect(key, int64(i-3))
	}
	rowsOf := func(text string) string { return strings.SplitN(text, "\n", 2)[1] }
	if to.expect("hash", 300); rowsOf(csvOf(to)) != rowsOf(text) {
		t.Error("the second export differs")
	}

	from.must(op.Op{Code: op.Insert, Kind: op.MemberSet, Key: []byte("likes"), Field: []byte("u1")})
	if text = csvOf(from); !strings.Contains(text, "\nlikes,,1,set,\n") || to.mustImport(text).Skipped != 1 {
		t.Error("a set must show its size, and be skipped")
	}
}

func TestCSVDoesNotDoubleTheCountsThatItCameFrom(t *testing.T) {
	s := newSite(t, &clock{})
	s.must(add("kept", 7))
	for _, field := range []string{"a", "b"} {
		s.must(op.Op{Code: op.Add, Kind: op.Hash, Key: []byte("lost"), Field: []byte(field), Amount: 2})
	}
	var out strings.Builder
	check(t, ExportCSV(t.Context(), s, &out, ""))
	s.must(op.Op{Code: op.Delete, Key: []byte("lost")})
	if summary := s.mustImport(out.String()); summary.Own != 1 || summary.Changed != 2 {
		t.Errorf("got %+v", summary)
	}
	s.mustImport(strings.ReplaceAll(out.String(), ",", ";")) // as a spreadsheet may save it
	s.expect("kept", 7)
	s.expect("lost", 2)
	if _, err := s.tryImport(Importer{}, "key,value,reckon_export x\nkept,7"); !strings.Contains(fmt.Sprint(err), "has been edited") {
		t.Errorf("got %v", err)
	}
}

// FuzzCells tries some text as a key in a spreadsheet, as a number there, and as a pattern of Redis keys.
func FuzzCells(f *testing.F) {
	for _, text := range append([]string{"1,234", "-1.234.567,00", "12,34,567", "0.000", "1 000", "1.5", "uv:{id}:{date}=page:{id}#f"}, awkwardKeys...) {
		f.Add(text, "uv:7:20270104")
	}
	f.Fuzz(func(t *testing.T, text, key string) {
		cell := guard(text)
		if unguard(strings.TrimSpace(cell)) != text || checkText(cell) != nil || cell != "" && strings.ContainsAny(cell[:1], "=+-@\t\r") {
			t.Errorf("%q became %q", text, cell)
		}
		// A number is never anything but the cell's own digits.
		digits := func(s string) string { return strings.Trim(strings.Map(onlyDigits, s), "0") }
		if n, err := parseCount(text, ','); err == nil && !isRounded(strings.ToUpper(text)) && digits(text) != digits(fmt.Sprint(n)) {
			t.Errorf("%q was read as %d", text, n)
		}
		if pattern, err := ParseVisitorPattern(text); err == nil {
			target, ok := pattern.match(key)
			if ok && target.date != 0 && !strings.Contains(strings.Map(onlyDigits, key), strings.Map(onlyDigits, target.date.String())) {
				t.Errorf("%q finds the date %s in %q", text, target.date, key)
			}
		}
	})
}
