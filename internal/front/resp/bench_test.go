package resp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/op"
)

const pipelineLength = 64

var hotCommands = []string{
	"INCR %s", "GET %s", "HINCRBY %s views 1", "SADD %s u1 u2", "PFADD %s u1 u2",
	"RK.ADD %s -1 ID order-81 MIN 0", "RK.VIEW %s VISITOR u1 AT 2027-01-02T15:04:05Z", "RK.SADD %s u1 ID like-1",
	"RK.HOLD order-82 15m KEY %s -1 KEY bought:7:u1 1 MAX 1", "RK.CONFIRM %s", "RK.BATCH ID move-1 KEY %s -1 MIN 0 KEY sold 1",
}

// offlineConn returns a connection with no socket, on a node that does no work.
func offlineConn() *conn {
	return newConn(NewServer(faultyNode{do: func(_ context.Context, ops []op.Op) {
		for i := range ops {
			ops[i].Result = op.Result{Value: 12345, Found: true}
		}
	}}, Options{}), nil, 1)
}

// process parses, plans and answers commands, and drops the replies.
func process(tb testing.TB, c *conn, input []byte) {
	tb.Helper()
	for len(input) > 0 {
		args, size, err := c.parser.next(input)
		if size == 0 {
			tb.Fatalf("no command: %v", err)
		}
		c.dispatch(args, size)
		input = input[size:]
	}
	c.run()
	c.out.buf = c.out.buf[:0]
}

func pipelineOf(format string) (input []byte) {
	for i := range pipelineLength {
		input = append(input, wire(strings.Fields(fmt.Sprintf(format, fmt.Sprint("video:", 1234567+i)))...)...)
	}
	return input
}

func TestHotPathDoesNotAllocate(t *testing.T) {
	for _, format := range hotCommands {
		c, input := offlineConn(), pipelineOf(format)
		if allocations := testing.AllocsPerRun(10, func() { process(t, c, input) }); allocations != 0 {
			t.Errorf("%s: %v allocations a pipeline", format, allocations)
		}
	}
}

func TestHugeBuffersAreReleasedAtOnce(t *testing.T) {
	c := offlineConn()
	c.in = make([]byte, 0, 2*busyBytes)
	borrowed := c.borrow()
	process(t, c, []byte(wire(append([]string{"DEL"}, slices.Repeat([]string{"a"}, op.MaxRequestOps)...)...)))
	c.giveBack(borrowed)
	c.tidy()
	if c.borrow(); cap(c.in) != restingReadBytes || cap(c.ops)+cap(c.parser.args) > 0 {
		t.Errorf("kept room for %d bytes, %d ops and %d arguments", cap(c.in), cap(c.ops), cap(c.parser.args))
	}
}

// BenchmarkParseAndEncode times one command of a pipeline.
func BenchmarkParseAndEncode(b *testing.B) {
	for _, format := range hotCommands {
		b.Run(strings.Fields(format)[0], func(b *testing.B) {
			c, input := offlineConn(), pipelineOf(format)
			b.ReportAllocs()
			b.ResetTimer()
			for i := 0; i < b.N; i += pipelineLength {
				process(b, c, input)
			}
		})
	}
}
