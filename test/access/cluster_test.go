//go:build external

package access

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestOnACluster(t *testing.T) {
	servers := harness.SiteFor(t, harness.KafkaOptions{}, harness.StartMariaDB)
	for name, test := range isolation {
		t.Run(name, func(t *testing.T) {
			test(t, &site{Server: servers.Cluster(t, 1, harness.Options{Config: rules + tokens}).Nodes[0], t: t})
		})
	}

	t.Run("reload", func(t *testing.T) {
		cluster := servers.Cluster(t, 1, harness.Options{Config: rules + tokens})
		s := &site{Server: cluster.Nodes[0], t: t}
		other := rules + "public = true" + token("new", "read", false)
		expectWords(t, s.reload(rules+"min = 0"+tokens), "the old settings stay in force", "only by a restart")
		expectWords(t, s.reload(other), "reloaded tokens=1")
		s.expect(http.StatusOK, "", "GET /v1/counts?key=open:secret:n", "")
		// Tokens and public are no part of the rules that the processes must agree on.
		check(t, cluster.AddNodes(1, harness.Options{Config: other}))
	})

	t.Run("every metric in an alert exists", func(t *testing.T) {
		cluster := servers.Cluster(t, 1, harness.Options{Config: rules + tokens})
		member := &site{Server: cluster.Nodes[0], t: t}
		member.expect(http.StatusOK, "write", "POST /v1/add", `{"key":"n"}`)
		member.expect(http.StatusUnauthorized, "", "GET /metrics", "")
		metrics := member.expect(http.StatusOK, "read", "GET /metrics", "") + singleNodeMetrics(t, servers.Database)

		for _, name := range matches(`\b((?:reckon|process|go)_\w+)`, readFile(t, deploy+"alerts.yaml")) {
			if !strings.Contains(metrics, "\n"+name+" ") && !strings.Contains(metrics, "\n"+name+"{") {
				t.Errorf("no server gives %s", name)
			}
		}
	})
}

// singleNodeMetrics returns those of a node with a disk, a certificate and a mirror.
func singleNodeMetrics(t *testing.T, database *harness.Database) string {
	url, err := database.NewDatabase()
	check(t, err)
	db, err := harness.OpenSQL(url)
	check(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CREATE TABLE articles (id BIGINT PRIMARY KEY, views BIGINT NOT NULL DEFAULT 0)")
	check(t, err)
	mirror := fmt.Sprintf("[[mirror]]\nname = 'views'\nprefix = 'a:'\nsql = %q\ntable = 'articles'\nid_column = 'id'\ncolumn = 'views'", url)
	cert, key := certify(t)
	server := harness.Reckon(t, harness.Options{Config: mirror, Flags: []string{"--tls-cert", cert, "--tls-key", key}})

	client := http.Client{Transport: &http.Transport{TLSClientConfig: trusting(t, cert)}}
	response, err := client.Get("https://" + server.HTTP + "/metrics")
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return string(text)
}
