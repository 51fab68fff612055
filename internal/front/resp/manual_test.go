package resp

import (
	"regexp"
	"strings"
	"testing"
)

const manualPath = "../../../docs/redis.md"

func TestManualNamesEveryCommand(t *testing.T) {
	manual := readFile(t, manualPath)
	for _, cmd := range allCommands() {
		name := strings.ToUpper(strings.ReplaceAll(cmd.name, "|", " "))
		if !regexp.MustCompile("`" + regexp.QuoteMeta(name) + "[ `]").MatchString(manual) {
			t.Errorf("%s does not name %s", manualPath, name)
		}
	}
}

func TestManualsExamplesRun(t *testing.T) {
	examples := regexp.MustCompile("(?s)```redis\n(.*?)```").FindAllStringSubmatch(readFile(t, manualPath), -1)
	if len(examples) == 0 {
		t.Fatalf("%s has no examples", manualPath)
	}
	for _, example := range examples {
		options, scenes := parseTranscript(t, manualPath, example[1])
		dial(t, start(t, options)).play("an example of "+manualPath, scenes[0].exchanges, false)
	}
}
