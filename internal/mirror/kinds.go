package mirror

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reckon/reckon/internal/op"
)

// sampledKeys is how many of a prefix's keys say what it is a prefix of.
const sampledKeys = 100

// kinds returns what each id's key holds or, if it is missing, what it would.
// That is op.Any if nothing shows it.
func (c counts) kinds(ctx context.Context, ids []string) ([]op.Kind, error) {
	ops := make([]op.Op, len(ids))
	for i, id := range ids {
		ops[i] = op.Op{Code: op.Inspect, Key: c.key(id)}
	}
	usual, err := c.usualKind(ctx)
	if err != nil {
		return nil, err
	}
	c.node.Do(ctx, ops)
	kinds := make([]op.Kind, len(ids))
	for i, o := range ops {
		if o.Err != nil && o.Err.Reason != op.TooLarge {
			return nil, fmt.Errorf("the counts: %w", o.Err)
		}
		kinds[i] = cmp.Or(o.Holds, usual)
	}
	return kinds, nil
}

// usualKind is that of most of the first keys under the prefix.
func (c counts) usualKind(ctx context.Context) (usual op.Kind, err error) {
	if c.source.Field != "" {
		return op.Hash, nil
	}
	seen := map[op.Kind]int{}
	for from, more := []byte(nil), true; more && usual == op.Any; more = from != nil {
		result, err := c.ask(ctx, op.Op{Code: op.Scan, Key: []byte(c.source.Prefix), Field: from, Amount: sampledKeys})
		if err != nil {
			return op.Any, err
		}
		for _, key := range result.Entries() {
			if seen[key.Holds]++; seen[key.Holds] > seen[usual] {
				usual = key.Holds
			}
		}
		from = result.Listing.Next
	}
	return usual, nil
}

// hasMembers reports whether a kind's number is a size, to which no row's count can be added.
func hasMembers(kind op.Kind) bool { return kind == op.MemberSet || kind == op.Sketch }
