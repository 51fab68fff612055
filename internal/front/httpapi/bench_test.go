package httpapi

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"testing"
)

// hammer repeats one request on 50 connections. It reads replies by hand,
// since net/http's client costs more than the server that is being measured.
func hammer(b *testing.B, address, line, body string) {
	request := fmt.Appendf(nil, "%s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", line, address, len(body), body)
	b.SetParallelism(max(1, 50/runtime.GOMAXPROCS(0)))
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			b.Error(err)
			return
		}
		defer conn.Close()
		for replies := bufio.NewReader(conn); err == nil && pb.Next(); {
			if _, err = conn.Write(request); err == nil {
				err = skipReply(replies)
			}
		}
		if err != nil {
			b.Error(err)
		}
	})
}

func skipReply(replies *bufio.Reader) error {
	line, err := replies.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte("HTTP/1.1 200")) {
		return fmt.Errorf("got %s", line)
	}
	length := 0
	for err == nil && len(line) > len("\r\n") {
		line, err = replies.ReadSlice('\n')
		if digits, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, err = strconv.Atoi(string(bytes.TrimSpace(digits)))
		}
	}
	if err == nil {
		_, err = replies.Discard(length)
	}
	return err
}

func BenchmarkRequest(b *testing.B) {
	b.Run("no-op handler", func(b *testing.B) {
		peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
		defer peer.Close()
		hammer(b, peer.Listener.Addr().String(), add, `{"key":"video:123"}`)
	})
	b.Run("buffered add", func(b *testing.B) { hammer(b, start(b, Options{}).address, add, `{"key":"video:123"}`) })
	b.Run("read", func(b *testing.B) { hammer(b, start(b, Options{}).address, "GET /v1/counts?key=video:123", "") })
}

func BenchmarkBatchOf1000(b *testing.B) {
	type item struct {
		Op    string `json:"op"`
		Key   string `json:"key"`
		Delta int64  `json:"delta"`
	}
	type result struct {
		Value int64 `json:"value"`
	}
	items := make([]item, 1000)
	for i := range items {
		items[i] = item{"add", "article:" + strconv.Itoa(i*7919), 1}
	}
	body, err := json.Marshal(map[string][]item{"ops": items})
	check(b, err)

	b.Run("encoding/json alone", func(b *testing.B) {
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				var request struct{ Ops []item }
				if err := json.Unmarshal(body, &request); err != nil {
					b.Error(err)
				}
				if _, err := json.Marshal(map[string][]result{"results": make([]result, len(request.Ops))}); err != nil {
					b.Error(err)
				}
			}
		})
	})
	b.Run("durable", func(b *testing.B) { hammer(b, start(b, Options{}).address, batch, string(body)) })
}
