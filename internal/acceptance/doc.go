// Package acceptance runs the tests that drive the real CLI and the built provider against real etcd, on local
// processes and on hosts with systemd and sshd, with a client writing throughout.
//
// The tests are in the folders below, grouped by what they serve. They all run in this package's process, and with
// this folder as the working directory: so they share one build of the provider, one AWS emulator, one network and
// one limit on parallel tests. After adding or renaming a test, run `go generate ./internal/acceptance`.
package acceptance

//go:generate go run ../testbed/cmd/suite
