package harness

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// KafkaOptions says how to start a broker. The zero value is a plain one.
type KafkaOptions struct {
	// Advertise is the host:port that clients are told to use in place of
	// Address, so that a proxy there sees all their traffic.
	Advertise string
	// Secure adds a listener that wants TLS and SASL.
	Secure bool
	// Properties are further name=value settings, which win over the defaults.
	Properties []string
}

// A Broker is a running Apache Kafka that is its own controller.
type Broker struct {
	*Process
	// Address is the host:port of the plain listener. A Restart keeps it.
	Address string
	// SecureAddress is that of the secure listener, if there is one. It takes
	// KafkaUser and KafkaPassword by PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.
	SecureAddress string
	// CAFile holds the certificate by which to trust SecureAddress.
	CAFile string
	// DataDir holds a directory for each partition.
	DataDir string

	libs, config string
}

// Kafka starts a broker in a temporary directory, for the length of the test.
func Kafka(tb testing.TB, options KafkaOptions) *Broker {
	tb.Helper()
	broker, err := StartKafka(tb.TempDir(), options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { broker.Kill() }) // not broker.Kill, which would bind the process before any Restart
	return broker
}

// StartKafka starts the Kafka that scripts/kafka.sh installs, with its files
// in dir, and waits until it is ready. Data that is already there is kept.
func StartKafka(dir string, options KafkaOptions) (*Broker, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	home := filepath.Join(root, ".tools", "kafka")
	if _, err := os.Stat(filepath.Join(home, "pom.xml")); err != nil {
		return nil, fmt.Errorf("need Kafka, which scripts/kafka.sh installs: %w", err)
	}
	b := &Broker{
		DataDir: filepath.Join(dir, "data"),
		libs:    filepath.Join(home, "libs", "*"),
		config:  filepath.Join(dir, "server.properties"),
	}
	if err := b.configure(dir, options); err != nil {
		return nil, err
	}
	format := []string{"format", "--config", b.config, "--cluster-id", "reckonHarnessCluster0A", "--ignore-formatted"}
	if options.Secure {
		format = append(format, scramUsers()...)
	}
	if out, err := b.java("kafka.tools.StorageTool", format...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("format Kafka's storage: %w\n%s", err, out)
	}
	if err := b.start(); err != nil {
		return nil, err
	}
	return b, nil
}

// Restart kills the broker, if it still runs, and starts another on the same ports and data.
func (b *Broker) Restart() error {
	b.Kill()
	return b.start()
}

// Stop shuts the broker down in good order and waits. Kill is faster.
func (b *Broker) Stop() error {
	err := b.Terminate()
	if b.cmd.ProcessState.ExitCode() == 128+int(syscall.SIGTERM) { // how a JVM reports success here
		return nil
	}
	return err
}

var kafkaReady = regexp.MustCompile(`Kafka Server started`)

func (b *Broker) start() error {
	process, _, err := startAndAwait(b.java("kafka.Kafka", b.config), kafkaReady)
	if err == nil {
		b.Process = process
	}
	return err
}

func (b *Broker) java(class string, args ...string) *exec.Cmd {
	flags := []string{
		"-Xms128m", "-Xmx400m",
		// The optimizing compiler and a concurrent collector would cost more CPU than a short run wins back.
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-XX:-UsePerfData",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
		"-cp", b.libs, class,
	}
	return exec.Command("java", append(flags, args...)...)
}

func (b *Broker) configure(dir string, options KafkaOptions) error {
	addresses, err := distinctAddrs(3, options.Advertise)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	b.Address = addresses[0]
	controller := addresses[1]
	listeners := "PLAINTEXT://" + b.Address + ",CONTROLLER://" + controller
	advertised := "PLAINTEXT://" + cmp.Or(options.Advertise, b.Address)
	var security []string
	if options.Secure {
		b.SecureAddress = addresses[2]
		listeners += ",SASL_SSL://" + b.SecureAddress
		advertised += ",SASL_SSL://" + b.SecureAddress
		if security, err = b.secure(dir); err != nil {
			return err
		}
	}
	properties := []string{
		"process.roles=broker,controller",
		"node.id=1",
		"controller.quorum.voters=1@" + controller,
		"controller.listener.names=CONTROLLER",
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
		"listeners=" + listeners,
		"advertised.listeners=" + advertised,
		"log.dirs=" + filepath.ToSlash(b.DataDir),
		"auto.create.topics.enable=false",
		"offsets.topic.replication.factor=1",
		"offsets.topic.num.partitions=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
		"transaction.state.log.num.partitions=1",
		"group.initial.rebalance.delay.ms=0",
		// A restarted broker is let in only when its former self's session has run out.
		"broker.session.timeout.ms=3000",
		"broker.heartbeat.interval.ms=500",
		"num.network.threads=2",
		"num.io.threads=2",
		"background.threads=2",
		"group.coordinator.threads=1",
		"log.cleaner.dedupe.buffer.size=2097152",
	}
	lines := slices.Concat(properties, security, options.Properties)
	return os.WriteFile(b.config, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// distinctAddrs returns n free addresses that differ from each other and from taken.
func distinctAddrs(n int, taken string) ([]string, error) {
	var addrs []string
	for len(addrs) < n {
		addr, err := FreeAddr()
		if err != nil {
			return nil, err
		}
		if addr != taken && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs, nil
}
