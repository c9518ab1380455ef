// Package snapshot keeps etcd snapshots in a Store: it verifies, encrypts,
// describes, finds and prunes them.
//
// A snapshot is one object, either the plain file that etcdutl restores or that
// file encrypted with age. Those that Save wrote have a Manifest beside them,
// written last. Those without one, such as the output of `etcdctl snapshot
// save`, are called foreign: they can be found and fetched, but are never pruned.
//
// The age of data is its history, which each restore begins anew, and then its
// revision. Clocks go wrong and copies get new times, so neither decides.
package snapshot
