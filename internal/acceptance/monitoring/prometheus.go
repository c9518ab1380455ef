package monitoring

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/daemon"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

type scrapeTargets struct{ Etcd, Agent []string }

// prometheus is a server that scrapes one cluster, as the guide says to.
type prometheus struct {
	t   *testing.T
	url string
}

// alertDelay matches how long a rule waits before it fires. The rules' own tests cover that.
var alertDelay = regexp.MustCompile(`(?m)^ +for: .*$`)

func startPrometheus(t *testing.T, targets scrapeTargets) prometheus {
	dir := t.TempDir()
	rules := daemon.WriteFile(t, dir, "alerts.yml", alertDelay.ReplaceAllString(readFile(t, "monitoring", "alerts.yml"), ""))
	config := "global: { scrape_interval: 3s, evaluation_interval: 2s }\nrule_files: [" + rules + "]\nscrape_configs:\n"
	for job, list := range map[string][]string{"etcd": targets.Etcd, "etcd-agent": targets.Agent} {
		config += fmt.Sprintf("- { job_name: %s, honor_labels: true, static_configs: [{ targets: ['%s'], labels: { etcd_cluster: main } }] }\n",
			job, strings.Join(list, "', '"))
	}
	server := daemon.Start(t, "Prometheus", os.Kill, program(t, "prometheus"), "--web.listen-address=127.0.0.1:0",
		"--config.file="+daemon.WriteFile(t, dir, "prometheus.yml", config), "--storage.tsdb.path="+filepath.Join(dir, "data"))
	p := prometheus{t: t}
	testbed.Eventually(t, func() error {
		server.RequireRunning(t)
		found := regexp.MustCompile(`"Listening on" address=(\S+)`).FindStringSubmatch(server.Log())
		if found == nil {
			return errors.New("it does not listen yet")
		}
		p.url = "http://" + found[1]
		return nil
	})
	return p
}

// query gives the labels of each series in the result.
func (p prometheus) query(expression string) (series []map[string]string, err error) {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, p.url+"/api/v1/query?query="+url.QueryEscape(expression), nil)
	if err != nil {
		return nil, err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Metric map[string]string }
		}
	}
	if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil || answer.Error != "" {
		return nil, fmt.Errorf("%s: %w", expression, cmp.Or(err, errors.New(answer.Error)))
	}
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series, nil
}

// await waits until an expression gives so many series.
func (p prometheus) await(expression string, want int) {
	p.t.Helper()
	testbed.Eventually(p.t, func() error {
		series, err := p.query(expression)
		if err == nil && len(series) != want {
			err = fmt.Errorf("%s gives %v, want %d series", expression, series, want)
		}
		return err
	})
}

func (p prometheus) awaitAlert(name string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`count(ALERTS{alertname=%q, alertstate="firing", etcd_cluster="main"})`, name), 1)
}

var seriesName = regexp.MustCompile(`\betcd_(agent|backup|disk|server)_\w+`)

var onlyFromTheShipper = regexp.MustCompile(`^etcd_backup_log_(lag|oldest|unbroken|gaps|last_gap)`)

// onlyInASharedGroup is checked in the package singlegroup.
const onlyInASharedGroup = "etcd_agent_healing_blocked"

func TestPrometheusSeesWhatTheRulesAndTheDashboardNeed(t *testing.T) {
	t.Parallel()
	program(t, "prometheus")
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.HostHCL, f.ExtraHCL = "metrics_port = 2381", `output "targets" { value = etcd_cluster.main.scrape_targets }`
	settings := fixture.QuotaHCL(8) + "\n" + fixture.BackupHCL("/srv/backups", 20*time.Second, "continuous = true", `verify_every = "1h"`) + "\n"
	f.ClusterHCL = settings
	f.Apply()

	t.Log("the agent listens only when asked, and an apply sees that it does")
	const listens = "ss -ltnp | grep etcd-agent"
	isSound := "test -e " + scripts.AgentSoundFile(fixture.UsualFolder)
	f.RequireExit(1, "a", listens)
	f.RequireExit(0, "b", isSound)
	f.AwaitExit(0, "a", "grep -q etcd_agent_has_quorum '"+fixture.BackupMetrics+"'/*.prom")
	f.RequireExit(0, "b", "systemd-run --quiet --unit squatter --socket-property ListenStream=2382 true")
	f.ClusterHCL = settings + "agent_metrics_port = 2382"
	fixture.RequireText(t, f.ApplyError(), `"b"`, "address already in use")
	f.RequireExit(1, "b", isSound)
	f.RequireExit(0, "b", "systemctl stop squatter.socket")
	f.Apply()
	f.AwaitExit(0, "b", isSound)
	f.RequireExit(0, "a", listens)

	var targets scrapeTargets
	f.Output("targets", &targets)
	p := startPrometheus(t, targets)
	queries := append(lists.Map(shippedRules(t), func(r rule) string { return r.Expr }), panelQueries(t)...)
	for _, name := range lists.Union(seriesName.FindAllString(strings.Join(queries, " "), -1)) {
		if name == onlyInASharedGroup {
			continue
		}
		hosts := 3
		if onlyFromTheShipper.MatchString(name) {
			hosts = 1
		}
		p.await(fmt.Sprintf(`count by (instance) (%s{etcd_cluster="main"})`, name), hosts)
	}
	for _, query := range queries {
		_, err := p.query(query)
		f.Succeed(err)
	}
	// The disk and the elections depend on how busy the test's machine is.
	p.await(`ALERTS{alertname!~"EtcdSlowDisk|EtcdFrequentElections"}`, 0)

	t.Log("the database nears its quota, backups break, and a member stops")
	u := f.NewUpkeeper()
	u.Fill(7)
	f.OnAllAtOnce("until [ -f /srv/backups ]; do rm -rf /srv/backups; touch /srv/backups; done", "a", "b", "c")
	f.RequireExit(0, "c", "systemctl stop "+fixture.UsualUnit)
	p.awaitAlert("EtcdNearQuota")
	p.awaitAlert("EtcdMemberDown")
	p.awaitAlert("EtcdBackupFailing")
}
