package sim

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
)

// Dir is the data directory on a Disk.
const Dir = "/srv/data"

// Cramped returns the options of a node with room for a few hundred long keys,
// which therefore checkpoints, evicts and loads all the time.
func Cramped(disk *Disk) standalone.Options {
	options := Roomy(disk)
	options.CellBytes, options.CheckpointBytes = 256<<10, 16<<10
	return options
}

// Roomy returns the options of a node that has no reason to checkpoint while it is busy.
func Roomy(disk *Disk) standalone.Options {
	return standalone.Options{Dir: Dir, FS: disk, Config: Rules(), MaxMemory: node.MinMemory, Logger: slog.New(slog.DiscardHandler)}
}

// Open starts a node for the length of a test. A test that cares how it closes closes it itself.
func Open(tb testing.TB, options standalone.Options) *node.Node {
	tb.Helper()
	n, err := standalone.Open(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = n.Close() })
	return n
}

// LongKey returns a key of nearly the greatest length, so that few fill memory.
func LongKey(prefix string, number int) string {
	return fmt.Sprintf("%s%d:%s.", prefix, number, strings.Repeat(fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, number))), 7))
}

// Eventually waits for what a node does behind the scenes.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Run runs a copy of ops on a node, and returns their outcomes. A read that
// comes in pages is then followed to its end.
func Run(n *node.Node, ops ...op.Op) []Outcome {
	ops = append([]op.Op(nil), ops...)
	n.Do(context.Background(), ops)
	outcomes := make([]Outcome, len(ops))
	for i := range ops {
		readToEnd(n, &ops[i])
		outcomes[i] = outcomeOf(&ops[i])
	}
	return outcomes
}

func readToEnd(n *node.Node, o *op.Op) {
	for !o.Code.IsWrite() && o.Listing != nil && o.Listing.Next != nil {
		page := []op.Op{*o}
		page[0].Field = o.Listing.Next
		if n.Do(context.Background(), page); page[0].Err == nil {
			page[0].Listing.Entries = append(o.Listing.Entries, page[0].Listing.Entries...)
			page[0].Listing.Holds = append(o.Listing.Holds, page[0].Listing.Holds...)
		}
		o.Result = page[0].Result
	}
}

// Finish runs one of the node's own long jobs to its end.
func Finish(n *node.Node, code op.Code) error {
	for ops := []op.Op{{Code: code}}; ; ops[0].Field = ops[0].Listing.Next {
		if n.Do(context.Background(), ops); ops[0].Err != nil {
			return ops[0].Err
		}
		if !ops[0].Found {
			return nil
		}
	}
}

// Scan lists the keys with a prefix, a page at a time, and checks that they come in order.
func Scan(n *node.Node, prefix string) (keys []string, err error) {
	for ops := []op.Op{{Code: op.Scan, Key: []byte(prefix), Amount: 200}}; ; ops[0].Field = ops[0].Listing.Next {
		if n.Do(context.Background(), ops); ops[0].Err != nil {
			return nil, ops[0].Err
		}
		for _, entry := range ops[0].Entries() {
			if len(keys) > 0 && string(entry.Name) <= keys[len(keys)-1] {
				return nil, fmt.Errorf("the scan gave %.40q after %.40q", entry.Name, keys[len(keys)-1])
			}
			keys = append(keys, string(entry.Name))
		}
		if ops[0].Listing == nil || ops[0].Listing.Next == nil {
			return keys, nil
		}
	}
}

// Observe reads all that a node holds while no one writes. On the way it checks
// that the scan, the key count and each collection's size agree with the reads.
func Observe(n *node.Node) (Keys, error) {
	// Keys that have expired are counted until they are swept.
	if err := Finish(n, op.Sweep); err != nil {
		return nil, err
	}
	names, err := Scan(n, "")
	if err != nil {
		return nil, err
	}
	var ops []op.Op
	for _, name := range names {
		ops = append(ops, Count(name), op.Op{Code: op.Inspect, Flags: op.ExpiresAt, Key: []byte(name)})
	}
	ops = append(ops, op.Op{Code: op.KeyCount})
	n.Do(context.Background(), ops)
	for i := range ops {
		if ops[i].Err != nil {
			return nil, ops[i].Err
		}
	}
	if count := ops[len(ops)-1].Value; count != int64(len(names)) {
		return nil, fmt.Errorf("the key count is %d, and the scan gave %d keys", count, len(names))
	}
	keys := make(Keys, len(names))
	for i, name := range names {
		count, inspect := &ops[2*i], &ops[2*i+1]
		key := Key{Kind: count.Holds, Value: count.Value, Entries: outcomeOf(count).Entries, ExpiresAt: max(inspect.Value, 0)}
		if key.Kind == op.MemberSet {
			key.Entries = Run(n, Members(name))[0].Entries
		}
		if !count.Found || key.Kind.IsCollection() && key.Value != int64(len(key.Entries)) {
			return nil, fmt.Errorf("the scan gave %.40q, which reads as %+v", name, key)
		}
		keys[name] = key
	}
	return keys, nil
}
