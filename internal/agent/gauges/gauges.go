// Package gauges writes Prometheus' text format.
package gauges

import (
	"fmt"
	"strconv"
	"time"
)

// Page is the gauges of one member.
type Page struct {
	labels string
	text   []byte
}

// For begins a page. Names of clusters and members hold nothing that %q would escape differently.
func For(clusterName, member string) *Page {
	return &Page{labels: fmt.Sprintf("etcd_cluster=%q,member=%q", clusterName, member)}
}

// Bytes is the page so far.
func (p *Page) Bytes() []byte { return p.text }

// Add adds a gauge.
func (p *Page) Add(name, help string, value float64) {
	p.text = fmt.Appendf(p.text, "# HELP %[1]s %[2]s\n# TYPE %[1]s gauge\n%[1]s{%[3]s} %[4]s\n",
		name, help, p.labels, strconv.FormatFloat(value, 'f', -1, 64))
}

// Flag adds a gauge that is 1 or 0.
func (p *Page) Flag(name, help string, isSet bool) {
	if isSet {
		p.Add(name, help, 1)
	} else {
		p.Add(name, help, 0)
	}
}

// Time adds a gauge in seconds since the Unix epoch. The zero time gives 0.
func (p *Page) Time(name, help string, at time.Time) { p.Add(name, help, float64(max(0, at.Unix()))) }
