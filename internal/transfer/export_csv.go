package transfer

import (
	"bufio"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/reckon/reckon/internal/op"
)

const headingStart = "reckon_export "

// heading is the head as the name of an empty column, which survives a spreadsheet's sorting and filtering.
func (h *exportHead) heading() string {
	return fmt.Sprintf("%s%d %d %s", headingStart, h.Version, h.ExportedAt, strings.Join(h.Sources, " "))
}

// headIn returns nil for the name of any other column.
func headIn(heading string) *exportHead {
	rest, found := strings.CutPrefix(strings.TrimSpace(heading), headingStart)
	if !found {
		return nil
	}
	version, rest, _ := strings.Cut(rest, " ")
	at, sources, _ := strings.Cut(rest, " ")
	head := &exportHead{Sources: strings.Fields(sources)}
	// Either is 0 if it is no number, which check refuses.
	head.Version, _ = strconv.Atoi(version)
	head.ExportedAt, _ = strconv.ParseInt(at, 10, 64)
	return head
}

// ExportCSV writes a row for each counter and field with a prefix, and for each set and sketch one with its size.
func ExportCSV(ctx context.Context, node Node, out io.Writer, prefix string) error {
	head, err := newExportHead(ctx, node, prefix)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, outputBytes)
	// Without a byte order mark, Excel does not read the file as UTF-8.
	_, _ = buffered.WriteString("\ufeffkey,field,value,kind," + head.heading() + "\n") // a bufio.Writer gives its error again
	rows := csv.NewWriter(buffered)
	write := func(key, field []byte, value int64, kind op.Kind) error {
		return rows.Write([]string{guard(string(key)), guard(string(field)), strconv.FormatInt(value, 10), kind.String(), ""})
	}
	writeHash := func(first *op.Op) error {
		writeFields := func(page *op.Listing) (err error) {
			for i := 0; i < len(page.Entries) && err == nil; i++ {
				err = write(first.Key, page.Entries[i].Name, page.Entries[i].Value, op.Hash)
			}
			return err
		}
		if err := writeFields(first.Listing); err != nil || first.Listing.Next == nil {
			return err
		}
		return eachPage(ctx, node, op.Op{Code: op.Page, Kind: op.Hash, Key: first.Key, Field: first.Listing.Next, Amount: pageKeys}, writeFields)
	}

	var reads []op.Op
	err = eachPageAhead(ctx, node, op.Op{Code: op.Scan, Key: []byte(prefix), Amount: pageKeys}, func(page *op.Listing) error {
		reads = reads[:0]
		for _, key := range page.Entries {
			if reads = append(reads, op.Op{Code: op.Count, Key: key.Name}); key.Holds == op.Hash {
				reads[len(reads)-1] = op.Op{Code: op.Page, Kind: op.Hash, Key: key.Name, Amount: dumpsAtOnce}
			}
		}
		err := read(ctx, node, reads)
		for i := 0; i < len(reads) && err == nil; i++ {
			if o := &reads[i]; o.Listing != nil {
				err = writeHash(o)
			} else if o.Found {
				err = write(o.Key, nil, o.Value, o.Holds)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	rows.Flush()
	return buffered.Flush()
}
