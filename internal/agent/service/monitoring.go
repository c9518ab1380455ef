package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

const (
	gaugesEvery = 15 * time.Second
	// gaugesLimit ends a look that hangs, so that the next can be taken.
	gaugesLimit = time.Minute
	// clientPatience keeps a client that sends nothing from holding a connection.
	clientPatience = 10 * time.Second
)

// monitor keeps the latest gauges, so that a scrape costs etcd nothing, and is answered at once even without a quorum.
type monitor struct {
	*service
	// backupsFile has the gauges that the backups write. clusterFile, if it is set, gets all the others.
	backupsFile, clusterFile string
	latest                   atomic.Pointer[[]byte]
}

// startMonitoring does nothing unless the user has asked for a port or a folder.
func (s *service) startMonitoring(ctx context.Context) {
	installed, _ := record.AgentInstallation.Read(s.dir) // without the record, nothing listens
	setup, _ := record.BackupSetup.Read(s.dir)
	m := &monitor{service: s, backupsFile: setup.MetricsFile}
	if setup.Schedule.MetricsDir != "" {
		m.clusterFile = strings.TrimSuffix(setup.MetricsFile, ".prom") + "-cluster.prom"
	}
	if installed.MetricsAt != "" || m.clusterFile != "" {
		s.every(ctx, 0, gaugesEvery, m.look)
	}
	if installed.MetricsAt == "" {
		s.reportNoTrouble()
		return
	}
	// The first try comes before the service is ready, so an apply learns of a failure. At boot, the address may come later.
	listener, err := s.listen(ctx, installed.MetricsAt)
	s.every(ctx, 0, housekeepingEvery, func(ctx context.Context) error {
		if listener == nil {
			if listener, err = s.listen(ctx, installed.MetricsAt); err != nil {
				return nil //nolint:nilerr // the unit's status says so, and the journal need not every few seconds
			}
		}
		defer func() { listener = nil }()
		return m.serve(ctx, listener)
	})
}

func (s *service) listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		s.reportTrouble("the agent cannot serve its gauges at agent_metrics_port: " + err.Error())
		return nil, err
	}
	s.reportNoTrouble()
	return listener, nil
}

// reportTrouble sets the unit's status, where an apply and systemctl status find it.
func (s *service) reportTrouble(complaint string) {
	_ = os.Remove(scripts.AgentSoundFile(s.dir))       // there is none at first
	_, _ = daemon.SdNotify(false, "STATUS="+complaint) // outside systemd there is nobody to tell
}

// reportNoTrouble clears the unit's status, and leaves a file that spares an inspection the question.
func (s *service) reportNoTrouble() {
	_, _ = daemon.SdNotify(false, "STATUS=")
	_ = os.WriteFile(scripts.AgentSoundFile(s.dir), nil, 0o644) // without it, an inspection asks systemd
}

func (m *monitor) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, gaugesLimit)
	defer cancel()
	page, err := m.command(ctx, "gauges").Output()
	if err != nil {
		return fmt.Errorf("the job gauges failed: %w", err)
	}
	if m.latest.Store(&page); m.clusterFile == "" {
		return nil
	}
	return errors.Join(local.MakeFolder(filepath.Dir(m.clusterFile)), local.ReplaceFile(m.clusterFile, page))
}

func (m *monitor) serve(ctx context.Context, listener net.Listener) error {
	pages := http.NewServeMux()
	pages.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		backups, _ := os.ReadFile(m.backupsFile) // there is none where backups are disabled
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(slices.Concat(*cmp.Or(m.latest.Load(), new([]byte)), backups))
	})
	server := &http.Server{Handler: pages, ReadTimeout: clientPatience, WriteTimeout: clientPatience}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	return server.Serve(listener)
}
