package shipper

import (
	"cmp"
	"log"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
)

const (
	// reportEvery keeps the writing of the record from burdening etcd's disk.
	reportEvery = 5 * time.Second
	// failureGrace keeps a moment's trouble with the store from making plans warn.
	failureGrace = 20 * time.Second
	// failureMemory is how long a failure counts if this host has not had to try again.
	failureMemory = time.Minute
)

type upkeepWork int

const (
	baseWork upkeepWork = iota
	mergeWork
)

// report keeps the record that plans, etcd-agent status and the gauges read.
type report struct {
	dir string

	mu                     sync.Mutex
	status, written        record.LogStatus
	writtenAt              time.Time
	failure                error
	failingSince, failedAt time.Time
	upkeep                 [2]error
}

func newReport(dir string) *report {
	status, _ := record.LogStatusFile.Read(dir) // there is none before the first run
	return &report{dir: dir, status: status, written: status}
}

func (r *report) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	lasting := cmp.Or(r.upkeep[:]...)
	if r.failure != nil && r.failedAt.Sub(r.failingSince) >= failureGrace {
		lasting = r.failure
	}
	if r.status.Failure = ""; lasting != nil {
		r.status.Failure = lasting.Error()
	}
	isUrgent := r.status.Shipping != r.written.Shipping || r.status.Failure != r.written.Failure
	if r.status != r.written && (isUrgent || time.Since(r.writtenAt) >= reportEvery) {
		if local.Write(r.dir, record.LogStatusFile, r.status) == nil { // the next update tries again
			r.written, r.writtenAt = r.status, time.Now()
		}
	}
}

func (r *report) shipped(until time.Time) {
	r.update(func() { r.status.Shipping, r.status.ShippedUntil, r.failure = true, until.UTC(), nil })
}

func (r *report) standingBy() {
	r.update(func() {
		if r.status.Shipping, r.upkeep = false, [2]error{}; time.Since(r.failedAt) > failureMemory {
			r.failure = nil
		}
	})
}

func (r *report) failed(err error) {
	r.update(func() {
		if r.failure == nil {
			r.failingSince = time.Now()
			log.Print("shipping the log: ", err)
		}
		r.status.Shipping, r.failure, r.failedAt = false, err, time.Now()
	})
}

func (r *report) noteUpkeep(work upkeepWork, err error) {
	r.update(func() {
		if err != nil && r.upkeep[work] == nil {
			log.Print(err)
		}
		r.upkeep[work] = err
	})
}

func (r *report) noteWindows(windows []chain.Window) {
	r.update(func() {
		r.status.Windows = record.Windows{}
		for _, w := range windows {
			summary := &r.status.Windows
			summary.Oldest, summary.UnbrokenSince = cmp.Or(summary.Oldest, w.From().UTC()), w.From().UTC()
			if w.AfterGap {
				summary.Gaps, summary.LastGapEnd = summary.Gaps+1, w.From().UTC()
			}
		}
	})
}
