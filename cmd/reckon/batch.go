package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/op"
)

func newBatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "batch FILE",
		Short: "Run the writes in a file, and print a result for each",
		Long:  "Run the writes in a file, or with - those on standard input. Each is a JSON object on its own line, as in /v1/batch.",
		Example: `  echo '{"op":"add","key":"video:42","delta":3}' | reckon batch -` + "\n" +
			"  reckon batch order.jsonl --atomic --id order-84",
		Args: cobra.ExactArgs(1),
	}
	server := newClient(cmd)
	atomic := cmd.Flags().Bool("atomic", false, "apply all the writes or none")
	cmd.Flags().String("id", "", "request `id`, which makes an atomic batch safe to repeat for 24 hours")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := readBatchFile(cmd, args[0])
		if err != nil {
			return exitError{err, exitUsage}
		}
		body := givenFlags(cmd.Flags(), "id")
		body["ops"], body["atomic"] = file.ops, *atomic
		var reply batchReply
		err = server.count(cmd, call{path: "/v1/batch", reply: &reply, print: reply.print, locate: file.locate}, body)
		if err != nil {
			return err
		}
		return reply.gravestFailure(server, file)
	}
	return cmd
}

type batchReply struct {
	Results []struct {
		result
		problem
	} `json:"results"`
}

func (b *batchReply) print(out io.Writer) {
	for _, r := range b.Results {
		if r.Code == "" {
			fmt.Fprintln(out, &r.result)
		} else {
			fmt.Fprintf(out, "error\t%s\t%s\n", printable(r.Code), printable(r.Detail))
		}
	}
}

// gravestFailure picks the highest exit code, so that a refusal cannot hide an unknown outcome.
func (b *batchReply) gravestFailure(c *client, file *batchFile) error {
	var gravest exitError
	failed, index := 0, 0
	for i, r := range b.Results {
		if r.Code == "" {
			continue
		}
		failed++
		if failure := c.exit(r.problem, r.Status); failure.code > gravest.code {
			gravest, index = failure, i
		}
	}
	if failed == 0 {
		return nil
	}
	// The other codes would tell a script that nothing changed.
	if failed < len(b.Results) && gravest.code != exitOutcomeUnknown {
		gravest.code = exitPartly
	}
	return exitf(gravest.code, "%d of %d ops failed; %s: %w", failed, len(b.Results), file.locate(index), gravest)
}

// A batchFile is a series of JSON objects.
type batchFile struct {
	name string
	text []byte
	ops  []jsontext.Value
	// starts holds each op's offset in text.
	starts []int64
}

func readBatchFile(cmd *cobra.Command, name string) (*batchFile, error) {
	input, _, err := openInput(cmd, name)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	if name == "-" {
		name = "stdin"
	}
	text, err := io.ReadAll(io.LimitReader(input, op.MaxRequestBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > op.MaxRequestBytes:
		return nil, fmt.Errorf("%s is over the limit of %d bytes; split it", name, op.MaxRequestBytes)
	case !utf8.Valid(text):
		return nil, fmt.Errorf("%s is not UTF-8; save it in that encoding", name)
	}
	f := &batchFile{name: name, text: bytes.TrimPrefix(text, []byte("\uFEFF"))}
	return f, f.split()
}

func (f *batchFile) split() error {
	for decoder := jsontext.NewDecoder(bytes.NewReader(f.text)); ; {
		value, err := decoder.ReadValue()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return fmt.Errorf("%s: not valid JSON: %w", f.place(syntax.ByteOffset), syntax.Err)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		start := decoder.InputOffset() - int64(len(value))
		if value.Kind() != jsontext.KindBeginObject {
			return fmt.Errorf(`%s: expected one object a line, such as {"op":"add","key":"a"}, with no list around them`, f.place(start))
		}
		f.ops, f.starts = append(f.ops, value.Clone()), append(f.starts, start)
	}
}

func (f *batchFile) place(offset int64) string {
	return fmt.Sprintf("%s:%d", f.name, 1+bytes.Count(f.text[:offset], []byte("\n")))
}

// locate gives the place of the op at an index that came from the server.
func (f *batchFile) locate(index int) string {
	if index < 0 || index >= len(f.starts) {
		return f.name
	}
	return f.place(f.starts[index])
}
