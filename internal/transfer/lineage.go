package transfer

import (
	"context"
	"crypto/rand"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// An import adds to what the server has counted, so counts that came back to
// where they were made would count twice. A lineage prevents that: it is a
// server's own name, and then those of all whose exports it has taken in.

const (
	lineageNote = "lineage"
	maxSources  = 1000
)

func readLineage(ctx context.Context, node Node) ([]string, *op.Error) {
	ops := []op.Op{{Code: op.ReadNote, ID: []byte(lineageNote)}}
	if node.Do(ctx, ops); ops[0].Err != nil || ops[0].Listing == nil {
		return nil, ops[0].Err
	}
	return strings.Fields(string(ops[0].Listing.Bytes)), nil
}

// extendLineage adds sources to a lineage, and names the server if it has no name yet.
func extendLineage(ctx context.Context, node Node, lineage, sources []string) ([]string, *op.Error) {
	known := len(lineage)
	if known == 0 {
		lineage = []string{rand.Text()}
	}
	for _, source := range sources {
		if !slices.Contains(lineage, source) && len(lineage) < maxSources {
			lineage = append(lineage, source)
		}
	}
	if len(lineage) == known {
		return lineage, nil
	}
	ops := []op.Op{{Code: op.Note, ID: []byte(lineageNote), Visitor: []byte(strings.Join(lineage, " ")), Expiry: math.MaxInt64}}
	node.Do(ctx, ops)
	return lineage, ops[0].Err
}

// newExportHead describes an export that is about to be made.
func newExportHead(ctx context.Context, node Node, prefix string) (*exportHead, error) {
	lineage, refusal := readLineage(ctx, node)
	if refusal == nil {
		lineage, refusal = extendLineage(ctx, node, lineage, nil)
	}
	if refusal != nil {
		return nil, refusal
	}
	return &exportHead{format.Export.Version, time.Now().UnixMilli(), prefix, lineage}, nil
}

// joinLineage takes in an export's sources, and reports whether the server is one of them.
func joinLineage(ctx context.Context, node Node, sources []string, dryRun bool) (own bool, _ *op.Error) {
	lineage, err := readLineage(ctx, node)
	if err == nil && !dryRun {
		lineage, err = extendLineage(ctx, node, lineage, sources)
	}
	return len(lineage) > 0 && slices.Contains(sources, lineage[0]), err
}
