package kube

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

const writePause = 100 * time.Millisecond

// Workload creates objects one after another, and follows them as a controller does: it lists once, then watches,
// and lists again only if the API server says that it must. It tries no write twice.
type Workload struct {
	// Stop ends the writer and the watcher. The test's end calls it too.
	Stop func()

	server *Server
	kind   Kind

	mu     sync.Mutex
	report Report
	// known holds the names of the objects that exist, as far as the watcher can tell.
	known map[string]bool
}

// Report is what a Workload has seen.
type Report struct {
	// Acknowledged names the objects that were created.
	Acknowledged []string
	// Failures holds the answers to the other writes.
	Failures []string
	// Relists counts the times that a watch could not go on from its last event.
	Relists int
}

// StartWorkload returns once the watcher has seen a first write.
func (s *Server) StartWorkload(t testing.TB, kind Kind) *Workload {
	t.Helper()
	w := &Workload{server: s, kind: kind}
	testbed.Eventually(t, func() error { return s.call(t.Context(), "/api/v1/namespaces/"+namespace, "") })
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.write(ctx) })
	running.Go(func() { w.follow(ctx) })
	w.Stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(w.Stop)
	w.CatchUp(t)
	return w
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(writePause):
		return true
	}
}

func (w *Workload) write(ctx context.Context) {
	for pause(ctx) {
		name := strings.ToLower(rand.Text())
		body := fmt.Sprintf(`{"metadata": {"name": %q}}`, name)
		if w.kind == Events {
			body = fmt.Sprintf(`{"metadata": {"name": %q}, "involvedObject": {"namespace": %q}}`, name, namespace)
		}
		err := w.server.call(ctx, w.kind.path(), body)
		w.mu.Lock()
		if err == nil {
			w.report.Acknowledged = append(w.report.Acknowledged, name)
		} else if ctx.Err() == nil {
			w.report.Failures = append(w.report.Failures, err.Error())
		}
		w.mu.Unlock()
	}
}

func (w *Workload) follow(ctx context.Context) {
	for version := ""; pause(ctx); {
		if version == "" {
			version = w.relist(ctx)
		} else {
			version = w.watch(ctx, version)
		}
	}
}

// relist returns the version from which to watch, or nothing after a failure.
func (w *Workload) relist(ctx context.Context) (version string) {
	list, err := w.server.list(ctx, w.kind)
	if err != nil {
		return ""
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.known != nil {
		w.report.Relists++
	}
	w.known = map[string]bool{}
	for _, item := range list.Items {
		w.known[item.Metadata.Name] = true
	}
	return list.Metadata.ResourceVersion
}

// watch returns the version from which to go on, or nothing if that is too old.
func (w *Workload) watch(ctx context.Context, version string) string {
	stream, err := w.server.open(ctx, w.kind.path()+"?watch=1&resourceVersion="+version, "")
	if err != nil {
		return version
	}
	defer func() { _ = stream.Close() }()
	for events := json.NewDecoder(stream); ; {
		var event struct {
			Type   string
			Object object
		}
		switch err := events.Decode(&event); {
		case event.Object.Code == http.StatusGone:
			return ""
		case err != nil || event.Type == "ERROR":
			return version
		}
		version = event.Object.Metadata.ResourceVersion
		w.mu.Lock()
		w.known[event.Object.Metadata.Name] = event.Type != "DELETED"
		w.mu.Unlock()
	}
}

// Report returns what has been seen so far.
func (w *Workload) Report() Report {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.report
}

// CatchUp waits until a further write has been acknowledged, and the watcher has heard of it.
func (w *Workload) CatchUp(t testing.TB) Report {
	t.Helper()
	before := len(w.Report().Acknowledged)
	var report Report
	testbed.Eventually(t, func() error {
		// The first may have been under way already.
		if report = w.Report(); len(report.Acknowledged) < before+2 {
			return fmt.Errorf("no write of %s succeeds: %q", w.kind, report.Failures[max(0, len(report.Failures)-1):])
		}
		return nil
	})
	testbed.Eventually(t, func() error {
		if !slices.Contains(w.Known(), report.Acknowledged[len(report.Acknowledged)-1]) {
			return fmt.Errorf("the watch of %s hangs", w.kind)
		}
		return nil
	})
	return report
}

// Known names the objects that exist, according to the watcher.
func (w *Workload) Known() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(w.known)), func(name string) bool { return !w.known[name] })
}
