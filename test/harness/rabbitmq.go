package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// RabbitPassword is that of a Rabbit's account, "reckon".
const RabbitPassword = "rabbit-test-password"

// A Rabbit is a running RabbitMQ.
type Rabbit struct {
	*Process
	// Addr is the host:port address. A Restart keeps it.
	Addr string

	prefix string
	env    []string
	// names is Erlang's name server. Left to start its own, RabbitMQ would leave it running.
	names *Process
}

var (
	rabbitReady = regexp.MustCompile(`Server startup complete`)
	namesReady  = regexp.MustCompile(`epmd running`)
)

// RabbitMQ starts a broker in a temporary directory, for the length of the test.
func RabbitMQ(tb testing.TB) *Rabbit {
	tb.Helper()
	r, err := StartRabbitMQ(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(r.Close)
	return r
}

// StartRabbitMQ starts the broker that scripts/tools.sh installs, with its files in dir, and waits until it is ready.
func StartRabbitMQ(dir string) (*Rabbit, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	r := &Rabbit{prefix: filepath.Join(root, ".tools", "rabbitmq-server-4.2")}
	if _, err := os.Stat(r.prefix); err != nil {
		return nil, fmt.Errorf("need RabbitMQ, which `scripts/tools.sh rabbitmq` installs: %w", err)
	}
	var addrs [3]string
	for i := range addrs {
		if addrs[i], err = FreeAddr(); err != nil {
			return nil, err
		}
	}
	_, namesPort := hostAndPort(addrs[1])
	_, nodePort := hostAndPort(addrs[2])
	config := filepath.Join(dir, "rabbitmq.conf")
	r.Addr, r.env = addrs[0], append(os.Environ(),
		"PATH="+filepath.Join(r.prefix, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"), "HOME="+dir,
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT="+namesPort, "RABBITMQ_DIST_PORT="+nodePort, "RABBITMQ_NODENAME=rabbit@localhost",
		"RABBITMQ_CONFIG_FILE="+config, "RABBITMQ_ENABLED_PLUGINS_FILE="+filepath.Join(dir, "plugins"),
		"RABBITMQ_MNESIA_BASE="+filepath.Join(dir, "data"), "RABBITMQ_LOG_BASE="+dir, "RABBITMQ_LOGS=-",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
		"RUNNING_UNDER_SYSTEMD=true", // so that the script becomes the server, and does not fork it
	)
	settings := fmt.Sprintf("listeners.tcp.1 = %s\ndefault_user = reckon\ndefault_pass = %s\n", r.Addr, RabbitPassword)
	if err := os.WriteFile(config, []byte(settings), 0o600); err != nil {
		return nil, err
	}
	if r.names, _, err = startAndAwait(r.command("bin/epmd", "-d"), namesReady); err != nil {
		return nil, err
	}
	if err := r.start(); err != nil {
		r.names.Kill()
		return nil, errors.Join(errors.New("start RabbitMQ"), err)
	}
	return r, nil
}

// URL returns the broker's amqp:// URL, which has no parameters.
func (r *Rabbit) URL() string { return "amqp://reckon:" + RabbitPassword + "@" + r.Addr + "/" }

// Restart kills the broker, if it still runs, and starts another on the same port and data.
func (r *Rabbit) Restart() error {
	r.Kill()
	return r.start()
}

// Close kills the broker for good.
func (r *Rabbit) Close() {
	r.Kill()
	r.names.Kill()
}

func (r *Rabbit) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(r.prefix, program), args...)
	cmd.Env = r.env
	return cmd
}

func (r *Rabbit) start() error {
	process, _, err := startAndAwait(r.command("lib/rabbitmq/sbin/rabbitmq-server"), rabbitReady)
	if err == nil {
		r.Process = process
	}
	return err
}
