//go:build external && linux

package soak

import (
	"database/sql"
	"fmt"
	"hash/fnv"
	"log"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/test/harness"
	"github.com/reckon/reckon/test/soak/weather"
)

type class string

const (
	strong   class = "strong"
	eventual class = "eventual"
	buffered class = "buffered"
)

var classes = []class{strong, eventual, buffered}

// The uses of keys. Each has a rule for every class.
const (
	plain    = "key"
	page     = "page"
	scripted = "script"
	mirrored = "sum"
)

func (c class) prefix(use string) string { return use + ":" + string(c) + ":" }

func rulesText() string {
	var text strings.Builder
	for _, use := range []struct{ name, settings string }{
		{plain, ""}, {mirrored, ""}, {scripted, `repeat_window = "5m"`}, {page, "visitors = \"set\"\nhistory = true\ntop = true"},
	} {
		for _, c := range classes {
			fmt.Fprintf(&text, "[[rule]]\nprefix = %q\nclass = %q\n%s\n", c.prefix(use.name), c, use.settings)
		}
	}
	return text.String()
}

// A process is a server or the Dial client.
type process struct {
	name   string
	server *harness.Server
	doors  []*door
	// Only a mortal process is ever killed. The others live for the whole run, so that a leak shows.
	mortal bool
	// life counts its deaths.
	life    atomic.Int64
	weather string
}

// A deployment is a centre with an edge, a Dial client and a mirror, and the faults that can befall them.
type deployment struct {
	*run
	name, dir string
	processes []*process
	client    *process
	doors     []*door
	faults    []fault
	deck      []fault
	rng       *rand.Rand

	gauges []*gauge
	// rate has each shift's ops a second, which answered counts.
	rate     gauge
	answered atomic.Int64

	table  *sql.DB
	mirror process
	// lasting are the mirrored tallies, which go on from shift to shift.
	lasting []*tally

	// serial makes ids and keys unique.
	serial atomic.Int64
	// calls has every call of the present shift.
	calls    *log.Logger
	callFile *os.File
	noting   sync.Mutex
	notes    []string
}

func (r *run) newDeployment(name string) *deployment {
	d := &deployment{run: r, name: name, dir: filepath.Join(r.dir, strings.ReplaceAll(name, " ", "-"))}
	d.rng, d.callFile = d.dice(), d.create("calls.log")
	d.calls = log.New(d.callFile, "", log.Lmicroseconds)
	return d
}

// oneNode deploys a single node.
func oneNode(name string, mortal bool) func(*run) *deployment {
	return func(r *run) *deployment {
		d := r.newDeployment(name)
		node := d.serve("the node", mortal, rulesText()+d.newMirror())
		// A ledger's time stands still until its clock has made up for a step, so a far one would stop all expiry.
		d.addClockSteps(node, 5*time.Second)
		d.addDiskFaults(node)
		d.addRelays(mortal, node)
		return d
	}
}

// cluster deploys two nodes, each with its own links to Redis and SQL.
func cluster(r *run) *deployment {
	d := r.newDeployment("cluster")
	toKafka := d.link("")
	broker := harness.Kafka(r.t, harness.KafkaOptions{Advertise: toKafka.Addr, Properties: []string{
		// So that what is trimmed leaves the disk.
		"log.roll.ms=30000", "log.retention.check.interval.ms=10000", "log.segment.delete.delay.ms=1000",
	}})
	toKafka.Aim(broker.Address)
	d.addLinkFaults("Kafka", toKafka)
	cache := harness.Redis(r.t)
	url, err := r.database.NewDatabase()
	must(r.t, err)

	config := rulesText() + d.newMirror()
	var nodes []*process
	for i, name := range []string{"node A", "node B"} {
		cacheURL := r.otherRedis
		if cacheURL == "" {
			cacheURL = d.linkTo("Redis from "+name, cache.Addr, cache.URL())
		}
		node := d.serve(name, i > 0, config, "--partitions", "3", "--kafka", toKafka.Addr,
			"--redis", cacheURL, "--sql", d.linkTo("SQL from "+name, r.database.Addr, url))
		d.addClockSteps(node, maxClockStep)
		nodes = append(nodes, node)
	}
	slices.Reverse(nodes) // relays use the first until it fails
	d.addRelays(true, nodes...)
	d.addServerFaults(broker, cache)
	d.gaugeServers(broker, cache, url)
	return d
}

// serve starts a server, and puts a link that can break before each of its ports.
func (d *deployment) serve(name string, mortal bool, config string, flags ...string) *process {
	dir := filepath.Join(d.dir, strings.ReplaceAll(name, " ", "-"))
	must(d.t, os.MkdirAll(dir, 0o755))
	p := &process{name: name, mortal: mortal, weather: filepath.Join(dir, "weather.json")}
	var err error
	p.server, err = harness.StartReckon(dir, harness.Options{
		Binary: d.binary, Config: config, Env: []string{weather.Variable + "=" + p.weather},
		Flags: append(flags, "--max-memory", "64MiB", "--resp", d.host+":0", "--http", d.host+":0"),
	})
	must(d.t, err)
	d.t.Cleanup(func() { p.server.Kill(); d.keepLog(name, p.server.Process) })
	// A restart keeps the ports.
	p.server.Options.Flags = append(p.server.Options.Flags, "--resp", p.server.RESP, "--http", p.server.HTTP)

	toRESP, toHTTP := d.link(p.server.RESP), d.link(p.server.HTTP)
	d.addLinkFaults("the clients of "+name, toRESP, toHTTP)
	resp := newRESPFront(toRESP.Addr)
	d.t.Cleanup(func() { resp.Close() })
	d.add(p, &door{resp, "RESP", p}, &door{newHTTPFront(toHTTP.Addr), "HTTP", p})
	d.addProcessFaults(p)
	d.gaugeProcess(p)
	return p
}

func (d *deployment) add(p *process, doors ...*door) {
	p.doors, d.doors, d.processes = doors, append(d.doors, doors...), append(d.processes, p)
}

// addRelays adds an edge, which it returns, and a Dial client.
func (d *deployment) addRelays(mortal bool, centre ...*process) {
	urls := func(from string) string {
		links := each(centre, func(p *process) *harness.Proxy { return d.link(p.server.HTTP) })
		d.addLinkFaults("the centre from "+from, links...)
		return strings.Join(each(links, func(link *harness.Proxy) string { return "http://" + link.Addr }), ",")
	}
	edge := d.serve("the edge", mortal, "", "--upstream", urls("the edge"))
	d.addClockSteps(edge, maxClockStep)
	d.addDiskFaults(edge)

	logger := slog.New(slog.NewTextHandler(d.create("dial.log"), nil))
	client, err := reckon.Dial(urls("Dial"), reckon.DialOptions{Patience: 2 * time.Second, Logger: logger})
	must(d.t, err)
	d.t.Cleanup(func() { client.Close() })
	d.client = &process{name: "the client"}
	d.add(d.client, &door{dialFront{client}, "Dial", d.client})
	d.addFullBuffer(centre[len(centre)-1], logger)
}

func (d *deployment) link(address string) *harness.Proxy {
	return harness.NewProxyOn(d.t, d.host, address)
}

// linkTo puts a link that can break before a server, and returns a URL with the link's address in place of the server's.
func (d *deployment) linkTo(name, address, url string) string {
	link := d.link(address)
	d.addLinkFaults(name, link)
	return strings.Replace(url, address, link.Addr, 1)
}

// safeDoors returns the doors whose acknowledgement of a class's writes no crash takes back.
func (d *deployment) safeDoors(c class) []*door {
	return slices.DeleteFunc(slices.Clone(d.doors), func(through *door) bool { return c == buffered && through.at.mortal })
}

// dice returns random numbers that follow from the seed and a purpose.
func (d *deployment) dice(purpose ...any) *rand.Rand {
	hash := fnv.New64()
	fmt.Fprint(hash, d.name, purpose)
	return rand.New(rand.NewPCG(d.seed, hash.Sum64()))
}

func (d *deployment) create(name string) *os.File {
	must(d.t, os.MkdirAll(d.dir, 0o755))
	file, err := os.OpenFile(filepath.Join(d.dir, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(d.t, err)
	d.t.Cleanup(func() { file.Close() })
	return file
}

func (d *deployment) startCallLog() { d.check(d.callFile.Truncate(0)) }

// keepLog saves what a process has printed in one life.
func (d *deployment) keepLog(name string, p *harness.Process) {
	file := fmt.Sprintf("%s-%s.log", strings.ReplaceAll(name, " ", "-"), time.Now().Format("150405.000"))
	d.check(os.WriteFile(filepath.Join(d.dir, file), []byte(p.Log()), 0o600))
}

// note adds to the story of the run, whose end comes with each failure.
func (d *deployment) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	d.story.Printf("%s: %s", d.name, text)
	d.calls.Print("== ", text)
	d.noting.Lock()
	defer d.noting.Unlock()
	d.notes = append(d.notes[max(0, len(d.notes)-9):], time.Now().Format("15:04:05.000 ")+text)
}

func (d *deployment) fail(broken promise, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	d.calls.Print("== FAILED: ", text)
	d.noting.Lock()
	defer d.noting.Unlock()
	d.verdict.add(broken, fmt.Sprintf("%s, %s: %s\n\tafter %s", d.name, time.Now().Format("15:04:05.000"), text, strings.Join(d.notes, "\n\t      ")))
}

// check fails the run for an error of the soak's own.
func (d *deployment) check(err error) {
	if err != nil {
		d.fail(noPromise, "%v", err)
	}
}

// await repeats a try until it works. If its patience ends, it fails the run, and no one waits any more.
func (d *deployment) await(try func() error) {
	for began := time.Now(); ; time.Sleep(retryPause) {
		err := try()
		if err == nil || d.stuck.Load() {
			return
		}
		if waited := time.Since(began); waited > patience {
			d.stuck.Store(true)
			d.fail(noPromise, "for %v, %v", waited.Round(time.Second), err)
			return
		}
	}
}

// restart notes why a server does not start, since that is why others then wait in vain.
func (d *deployment) restart(name string, start func() error) {
	d.await(func() error {
		err := start()
		if err != nil {
			text := strings.TrimSpace(err.Error())
			d.note("%s does not start: %s", name, text[strings.LastIndexByte(text, '\n')+1:])
		}
		return err
	})
}
