// Package monitoring tests the gauges, the alert rules and the dashboard, with a real Prometheus.
package monitoring
