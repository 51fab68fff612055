//go:build all

package access

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

const module = "github.com/reckon/reckon"

// execute runs a program in a directory, with some more variables, and returns its output.
func execute(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return strings.TrimSpace(string(out))
}

// serveElsewhere starts a binary in an empty directory with no variables, tries it, and returns its URL.
func serveElsewhere(t *testing.T, binary string) string {
	dir := t.TempDir()
	cmd := exec.Command(binary, "serve", "--resp", "127.0.0.1:0", "--http", "127.0.0.1:0", "--config", writeFile(t, "c.toml", "timezone = 'Asia/Shanghai'"))
	cmd.Dir, cmd.Env = dir, []string{}
	process, err := harness.StartProcess(cmd)
	check(t, err)
	t.Cleanup(process.Kill)
	ready, err := process.Await(regexp.MustCompile(`msg=ready .*resp=(\S+) .*http=(\S+)\s`))
	check(t, err)

	s := &site{Server: &harness.Server{RESP: ready[1], HTTP: ready[2]}, t: t}
	s.connect("").expect("INCRBY n 40", "40")
	expectWords(t, execute(t, dir, nil, binary, "add", "n", "--server", s.URL()), "41")
	for _, path := range []string{"/", "/widget.js", "/openapi.yaml"} {
		s.expect(200, "", "GET "+path, "")
	}
	return s.URL()
}

func TestTheShippedBinaryWorksOutsideTheCheckout(t *testing.T) {
	dist, name := t.TempDir(), "reckon-"+runtime.GOOS+"-"+runtime.GOARCH
	execute(t, ".", []string{"DIST=" + dist}, "../../scripts/dist.sh", runtime.GOOS+"/"+runtime.GOARCH)
	binary := filepath.Join(dist, name)
	expectWords(t, readFile(t, filepath.Join(dist, "SHA256SUMS")), fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(readFile(t, binary))), name))
	if runtime.GOOS == "linux" {
		program, err := elf.Open(binary)
		check(t, err)
		defer program.Close()
		if program.Section(".interp") != nil {
			t.Error("the binary is not static")
		}
	}
	serveElsewhere(t, binary)
}

const application = `package main

import (
	"context"
	"fmt"
	"os"

	"` + module + `"
	"` + module + `/cluster"
	"` + module + `/embedded"
)

var _ = cluster.Open

func count(client *reckon.Client, err error) {
	if err != nil {
		panic(err)
	}
	defer client.Close()
	fmt.Println(client.Add(context.Background(), "n", 1))
}

func main() {
	count(reckon.Dial(os.Args[1], reckon.DialOptions{}))
	count(embedded.Open("counts", embedded.Options{}))
}
`

// This installs the last commit, not the working tree.
func TestTheProgramAndThePackagesInstallFromGit(t *testing.T) {
	root, err := harness.Root()
	check(t, err)
	dir, commit := t.TempDir(), execute(t, root, nil, "git", "rev-parse", "HEAD")
	env := []string{
		"GOPRIVATE=" + module, "GOBIN=" + dir, "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + root + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GIT_ALLOW_PROTOCOL=file",
	}
	execute(t, dir, env, "go", "install", module+"/cmd/reckon@"+commit)
	binary := filepath.Join(dir, "reckon")
	expectNoWords(t, execute(t, dir, nil, binary, "version"), "devel")
	url := serveElsewhere(t, binary)

	app := filepath.Dir(writeFile(t, "main.go", application))
	execute(t, app, env, "go", "mod", "init", "example.com/app")
	execute(t, app, env, "go", "get", module+"/embedded@"+commit, module+"/cluster@"+commit)
	if got := execute(t, app, env, "go", "run", ".", url); got != "42 <nil>\n1 <nil>" {
		t.Errorf("the application printed %q", got)
	}
}
