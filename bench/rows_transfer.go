package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/reckon/reckon/test/harness"
)

// scanBatch is how many keys one SCAN and its MGET take.
const scanBatch = 1000

func inAndOut() []line {
	return []line{
		{"import of counters from CSV; peers by redis-cli --pipe", atLeast(1), importCounters},
		{"export of counters as JSON Lines; peers by SCAN with MGET", atLeast(1), exportCounters},
	}
}

func importedValue(number int) int { return number%9973 + 1 }

// importCounters gives each run an empty server.
func importCounters(l *lab) (comparison, error) {
	csv, commands := filepath.Join(l.scratch, "counters.csv"), filepath.Join(l.scratch, "counters.resp")
	defer os.Remove(csv)
	defer os.Remove(commands)
	err := errors.Join(
		writeCounters(csv, l.keys, "key,value\n", func(out io.Writer, key, value string) { fmt.Fprintf(out, "%s,%s\n", key, value) }),
		writeCounters(commands, l.keys, "", func(out io.Writer, key, value string) {
			fmt.Fprintf(out, "*3\r\n$3\r\nSET\r\n$%d\r\n%s\r\n$%d\r\n%s\r\n", len(key), key, len(value), value)
		}))
	if err != nil {
		return comparison{}, err
	}
	var peak peakMemory
	var contenders []contender
	for _, setup := range lineUp(countersOf(counters.size), durable, durable) {
		contenders = append(contenders, contender{name: string(setup.product), run: func() (sample, error) {
			defer l.discard(setup)
			s, err := l.server(setup)
			if err != nil {
				return sample{}, err
			}
			result, err := s.timeAllKeys(func() error {
				if s.product == reckon {
					return peak.run(s, "import", csv)
				}
				return s.pipe(commands)
			})
			read, values := "MGET", []int{}
			for number := 0; number < s.keys; number += max(l.checkOneIn, s.keys/10_000) {
				read, values = read+" "+videoKey(number), append(values, importedValue(number))
			}
			return result, errors.Join(err, s.expect(read, values), s.expect("DBSIZE", s.keys))
		}})
	}
	c, err := compare(opsPerSecond, l.runs, contenders)
	c.remarks = append(c.remarks, "reckon checks every row before it applies any", peak.remark())
	return c, err
}

func writeCounters(path string, keys int, header string, row func(out io.Writer, key, value string)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fmt.Fprint(out, header)
	for number := range keys {
		row(out, "video:"+strconv.Itoa(number), strconv.Itoa(importedValue(number)))
	}
	return errors.Join(out.Flush(), file.Close())
}

func (s *server) pipe(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	cmd := exec.CommandContext(s.lab.ctx, "redis-cli", "-u", "redis://"+s.addr(), "--pipe")
	cmd.Stdin = file
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("redis-cli: %w: %.200s", err, out)
	}
	return nil
}

func exportCounters(l *lab) (comparison, error) {
	servers, err := l.servers(lineUp(counters, durable, durable)...)
	if err != nil {
		return comparison{}, err
	}
	var peak peakMemory
	c, err := compare(opsPerSecond, l.runs, mapSlice(servers, func(s *server) contender {
		return s.contender(func() (sample, error) {
			if s.product == reckon {
				return s.timeAllKeys(func() error { return peak.run(s, "export") })
			}
			return s.timeAllKeys(s.scanAndGet)
		})
	}))
	c.remarks = append(c.remarks, peak.remark())
	return c, err
}

func (s *server) scanAndGet() error {
	client := s.client()
	defer client.Close()
	read := 0
	for cursor := uint64(0); ; {
		keys, next, err := client.Scan(s.lab.ctx, cursor, "", scanBatch).Result()
		if err == nil && len(keys) > 0 {
			err = client.MGet(s.lab.ctx, keys...).Err()
		}
		switch cursor, read = next, read+len(keys); {
		case err != nil:
			return err
		case cursor == 0 && read < s.keys:
			return fmt.Errorf("SCAN gave %d of %d keys", read, s.keys)
		case cursor == 0:
			return nil
		}
	}
}

// timeAllKeys measures work that handles each key once.
func (s *server) timeAllKeys(work func() error) (sample, error) {
	var elapsed time.Duration
	cpu, err := timed(s.PID(), func() error {
		started := time.Now()
		defer func() { elapsed = time.Since(started) }()
		return work()
	})
	return sample{value: float64(s.keys) / elapsed.Seconds(), ops: int64(s.keys), cpuPerOp: cpu / time.Duration(s.keys)}, err
}

// peakMemory is the most that any run of the reckon command has had resident, in bytes.
type peakMemory uint64

func (p *peakMemory) remark() string { return fmt.Sprintf("the command peaked at %d MiB", *p>>20) }

// run runs a command that must report one row for each key. An export goes nowhere, like the peers'.
func (p *peakMemory) run(s *server, args ...string) error {
	cmd, err := harness.Command(append(args, "--json", "--server", s.node.URL())...)
	if err != nil {
		return err
	}
	var summary bytes.Buffer
	if cmd.Stderr = &summary; args[0] == "import" {
		cmd.Stdout = &summary
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil || !regexp.MustCompile(fmt.Sprintf(`"rows":%d\b`, s.keys)).Match(summary.Bytes()) {
				return errors.Join(err, fmt.Errorf("reckon %s: %.300s", args[0], &summary))
			}
			return nil
		case <-time.After(50 * time.Millisecond):
			bytes, _ := peakResident(cmd.Process.Pid) // it may just have ended
			*p = max(*p, peakMemory(bytes))
		}
	}
}
