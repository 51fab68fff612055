//go:build external

package clients

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

// Every client takes the same steps on an empty server, and must report this.
const wantFromCount = `count 5 6
hash 2 1
pipeline 1000
transaction -1 1
retry 3 3
`

const (
	pipelined = 1000
	tools     = "../../.tools"
)

type target struct{ addr, token string }

// A client drives a server, and returns its report.
type client func(*testing.T, target) string

func TestClients(t *testing.T) {
	expectFromEach(t, wantFromCount, map[string]client{
		"go-redis":   goRedis,
		"redis-cli":  redisCLI,
		"redis-py":   python("python/count.py"),
		"node-redis": node("node-redis.js"),
		"ioredis":    node("ioredis.js"),
		"Jedis":      java("CountWithJedis"),
		"Lettuce":    java("CountWithLettuce"),
	})
}

// expectFromEach runs each client on empty servers, with and without a token.
func expectFromEach(t *testing.T, want string, clients map[string]client) {
	t.Helper()
	for name, run := range clients {
		for access, token := range map[string]string{"open": "", "token": "a-token-for-this-test"} {
			t.Run(name+"/"+access, func(t *testing.T) {
				var options harness.Options
				if token != "" {
					options.Env = []string{"RECKON_TOKEN=" + token}
				}
				if got := run(t, target{harness.Reckon(t, options).RESP, token}); got != want {
					t.Errorf("got:\n%swant:\n%s", got, want)
				}
			})
		}
	}
}

func python(script string) client {
	return program("clients/python/.installed", filepath.Join(tools, "clients/python/bin/python"), script)
}

func node(script string) client {
	return program("clients/node/.copied", "node", filepath.Join(tools, "clients/node", script))
}

func java(class string) client {
	dir := filepath.Join(tools, "clients/java")
	classPath := filepath.Join(dir, "lib/*") + string(os.PathListSeparator) + filepath.Join(dir, "classes")
	return program("clients/java/.compiled", "java", "-cp", classPath, class)
}

func php(script string) client {
	return program("php-libraries/.installed", "php", "-d", "include_path="+filepath.Join(tools, "php-libraries/usr/share/php"), script)
}

// program runs a client's program, which needs the given file of `make install`.
func program(installed, name string, args ...string) client {
	return func(t *testing.T, server target) string {
		t.Helper()
		if _, err := os.Stat(filepath.Join(tools, installed)); err != nil {
			t.Fatalf("the client is not installed; run `make -C test/clients install`: %v", err)
		}
		_, port, _ := net.SplitHostPort(server.addr)
		address := url.URL{Scheme: "redis", Host: server.addr}
		if server.token != "" {
			address.User = url.UserPassword("", server.token)
		}
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Env = append(os.Environ(), "RECKON_PORT="+port, "RECKON_TOKEN="+server.token, "RECKON_URL="+address.String())
		return output(t, cmd)
	}
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd.Args[0], err, stdout, &stderr)
	}
	return string(stdout)
}

func redisCLI(t *testing.T, server target) string {
	t.Helper()
	cli := func(input string, flags ...string) []string {
		host, port, _ := net.SplitHostPort(server.addr)
		cmd := exec.CommandContext(t.Context(), "redis-cli", append([]string{"-h", host, "-p", port}, flags...)...)
		if server.token != "" {
			cmd.Env = append(os.Environ(), "REDISCLI_AUTH="+server.token)
		}
		cmd.Stdin = strings.NewReader(input)
		return strings.Fields(output(t, cmd))
	}
	cli(strings.Repeat("INCR piped\r\n", pipelined), "--pipe")
	return fmt.Sprintf("count %s\nhash %s\npipeline %s\ntransaction %s\nretry %s\n",
		strings.Join(cli("INCRBY views 5\nINCR views\n"), " "),
		strings.Join(cli("HINCRBY article likes 2\nHLEN article\n"), " "),
		strings.Join(cli("", "GET", "piped"), " "),
		strings.TrimPrefix(strings.Join(cli("MULTI\nDECR stock\nINCR sold\nEXEC\n"), " "), "OK QUEUED QUEUED "),
		strings.Join(cli("", "-r", "2", "RK.ADD", "orders", "3", "ID", "order-1"), " "))
}

func goRedis(t *testing.T, server target) string {
	t.Helper()
	ctx := t.Context()
	client := redis.NewClient(&redis.Options{Addr: server.addr, Password: server.token})
	defer client.Close()

	report := fmt.Sprintln("count", client.IncrBy(ctx, "views", 5).Val(), client.Incr(ctx, "views").Val())
	report += fmt.Sprintln("hash", client.HIncrBy(ctx, "article", "likes", 2).Val(), len(client.HGetAll(ctx, "article").Val()))

	var last *redis.IntCmd
	pipeline := client.Pipeline()
	for range pipelined {
		last = pipeline.Incr(ctx, "piped")
	}
	transaction := client.TxPipeline()
	stock, sold := transaction.Decr(ctx, "stock"), transaction.Incr(ctx, "sold")
	for _, commands := range []redis.Pipeliner{pipeline, transaction} {
		if _, err := commands.Exec(ctx); err != nil {
			t.Fatal(err)
		}
	}
	report += fmt.Sprintln("pipeline", last.Val())
	report += fmt.Sprintln("transaction", stock.Val(), sold.Val())

	// go-redis reads COMMAND to route keys in a ring or a cluster.
	if commands, err := client.Command(ctx).Result(); err != nil || commands["get"] == nil || !commands["get"].ReadOnly {
		t.Errorf("COMMAND: %v, %v", commands["get"], err)
	}

	add := []any{"RK.ADD", "orders", 3, "ID", "order-1"}
	return report + fmt.Sprintln("retry", client.Do(ctx, add...).Val(), client.Do(ctx, add...).Val())
}
