package access

import (
	"regexp"
	"testing"
)

const deploy = "../../deploy/"

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestTheManualSaysWhatToDoForEachAlert(t *testing.T) {
	alerts := matches(`- alert: (\w+)`, readFile(t, deploy+"alerts.yaml"))
	if len(alerts) == 0 {
		t.Fatal("there are no alerts")
	}
	expectSameNames(t, alerts, matches("(?m)^\\| `(Reckon\\w+)` \\|", readFile(t, "../../docs/operations.md")))
}

func TestTheDeploymentFilesUseOnlyRealSettings(t *testing.T) {
	s := start(t, readFile(t, deploy+"reckon.toml"))
	s.connect("flag").expect("DECR stock:1", "OUT_OF_BOUNDS...")
	help := run(t, 0, "serve", "--help")
	for _, file := range []string{"Dockerfile", "compose.yaml", "reckon.service"} {
		for _, variable := range matches(`(RECKON_\w+)`, readFile(t, deploy+file)) {
			expectWords(t, help, "[$"+variable+"]")
		}
	}
}
