package main

import (
	"os"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/op"
)

const sampleOps = `{"op":"set","key":"café","value":9007199254740993}
{"op":"add","key":"café","delta":-1}
`

func TestBatchReadsAFileHoweverItWasSaved(t *testing.T) {
	startServing(t, t.TempDir())
	const want = "9007199254740993\n9007199254740992"
	for _, text := range []string{
		sampleOps,
		"\uFEFF" + strings.ReplaceAll(sampleOps, "\n", "\r\n"),
		strings.TrimSpace(sampleOps),
		strings.NewReplacer("\n", " \n\n", ",", ",\n\t").Replace(sampleOps),
	} {
		expectRun(t, "batch "+writeFile(t, "ops.jsonl", text), 0, want)
	}

	file, err := os.Open(writeFile(t, "ops.jsonl", sampleOps))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = file
	expectRun(t, "batch -", 0, want)
}

func TestABadBatchFileNamesItsLineAndChangesNothing(t *testing.T) {
	startServing(t, t.TempDir())
	for text, want := range map[string]string{
		sampleOps + "\n" + `{"op":"add"}`:             `ops.jsonl:4: ops\[2\]: missing: key`,
		sampleOps + `{"op":"add",`:                    "ops.jsonl:3: not valid JSON",
		sampleOps + `{"op":"add","key":"a","key":""}`: "ops.jsonl:3: .*duplicate",
		`[{"op":"add","key":"café"}]`:                 "ops.jsonl:1: .*no list around them",
		"\xff\xfe{\x00}\x00":                          "is not UTF-8",
		strings.Repeat(" ", op.MaxRequestBytes+1):     "over the limit",
	} {
		expectRun(t, "batch "+writeFile(t, "ops.jsonl", text), exitUsage, want)
	}
	expectRun(t, "batch "+t.TempDir()+"/absent", exitUsage, "absent")
	expectRun(t, "get café", 0, "0")
}

func TestBatchSaysWhetherAnythingWasApplied(t *testing.T) {
	startServing(t, t.TempDir())
	buy := "batch " + writeFile(t, "buy.jsonl", `{"op":"add","key":"orders"}`+"\n"+`{"op":"add","key":"stock","delta":-1,"min":0}`)
	expectRun(t, buy+" --atomic", exitRefused, "buy.jsonl:2: .*out_of_bounds")
	expectRun(t, "get orders", 0, "0")
	expectRun(t, buy, exitPartly, "1 of 2 ops failed; .*buy.jsonl:2: .*out_of_bounds")
	expectRun(t, buy+" --id b1", exitUsage, "atomic")

	expectRun(t, "set stock 5", 0, "5")
	expectRun(t, buy+" --atomic --id b1", 0, "2\n4")
	expectRun(t, buy+" --atomic --id b1", 0, "2\n4")

	var stdout, stderr strings.Builder
	code := run(t.Context(), []string{"batch", writeFile(t, "late.jsonl", `{"op":"confirm","id":"o1"}`)}, &stdout, &stderr)
	if code != exitRefused || !strings.HasPrefix(stdout.String(), "error\tunknown_hold\t") {
		t.Errorf("got %d %q %q", code, &stdout, &stderr)
	}
}
