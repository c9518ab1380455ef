package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxFlagsSize is the most bytes that the names and values of a cluster's flags may have together.
	MaxFlagsSize = 32 << 10
	// minQuota is above the size of an empty database.
	minQuota = 64 << 10

	// CipherSuitesFlag limits the ciphers of TLS 1.2.
	CipherSuitesFlag = "cipher-suites"
	// ECDSASuites are two that every TLS 1.2 client of etcd has.
	ECDSASuites = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"

	// CompactionModeFlag and RetentionFlag set how much history etcd keeps. It keeps all unless it has a retention.
	CompactionModeFlag, RetentionFlag = "auto-compaction-mode", "auto-compaction-retention"
	// DefaultRetention only ever acts where nothing else compacts: Kubernetes does so every 5 minutes.
	DefaultRetention = "8h"
)

// Size is what counts against MaxFlagsSize.
func (f Flags) Size() (bytes int) {
	for name, value := range f {
		bytes += len(name) + len(value)
	}
	return bytes
}

// Check refuses flags that etcd accepts, but with which it would fail its clients while it looks healthy.
// It is for the configuration alone: flags that members already run with must stay readable,
// so that they can be corrected.
func (f Flags) Check() error {
	retention, hasRetention := f[RetentionFlag]
	_, err := strconv.Atoi(retention)
	retentionIsACount := err == nil
	switch quota := f.Quota(); {
	case !ServesTLS12(f[CipherSuitesFlag]):
		return fmt.Errorf(
			"%s would lock out every TLS 1.2 client, because the members' certificates have ECDSA keys. Add %s",
			CipherSuitesFlag, ECDSASuites)
	case quota > 0 && quota < minQuota:
		return fmt.Errorf(
			"%s is in bytes, and even an empty database would fill %d. For 8 GiB, give 8589934592", QuotaFlag, quota)
	case hasRetention && strings.TrimSpace(retention) == "":
		return fmt.Errorf(`an empty %s would turn compaction off. Give null for the default of %s, or "0" to keep all history`, RetentionFlag, DefaultRetention)
	case f[CompactionModeFlag] == "revision" && !retentionIsACount:
		return fmt.Errorf(`%s = "revision" with no number of revisions would turn compaction off. Give one in %s, such as "10000"`, CompactionModeFlag, RetentionFlag)
	}
	return nil
}

// ServesTLS12 reports a value of cipher-suites that leaves a TLS 1.2 client one that fits an ECDSA key,
// and that gRPC accepts.
// The provider's own probes use TLS 1.3, and would not notice that there is none.
func ServesTLS12(suites string) bool {
	return suites == "" || slices.ContainsFunc(strings.Split(suites, ","), func(suite string) bool {
		return strings.Contains(suite, "_ECDSA_") &&
			(strings.Contains(suite, "_GCM_") || strings.Contains(suite, "_CHACHA20_"))
	})
}
