package cluster

import (
	"fmt"
	"strconv"
)

const (
	// QuotaFlag sets the size of the database at which etcd raises NOSPACE.
	QuotaFlag = "quota-backend-bytes"
	// DefaultQuota applies without that flag.
	DefaultQuota int64 = 2 << 30
)

// Space is the size of a member's database, in bytes. It is zero unless the member answered.
type Space struct {
	// Size counts against the quota. Only defragmentation lowers it.
	Size  int64 `json:"size"`
	InUse int64 `json:"in_use"`
	// Quota is negative if there is none, and zero for etcd 3.5, which does not tell it: see Flags.Quota.
	Quota int64 `json:"quota,omitempty"`
}

// Quota is that of a member with these flags, or negative if it has none.
func (f Flags) Quota() int64 {
	// etcd reads the number with Go's flag package, which takes a prefix such as 0x.
	if quota, err := strconv.ParseInt(f[QuotaFlag], 0, 64); err == nil && quota != 0 {
		return quota
	}
	return DefaultQuota
}

// QuotaIsLower compares two quotas, of which a negative one is no limit.
func QuotaIsLower(quota, than int64) bool { return quota > 0 && (than < 0 || quota < than) }

// Unused is what defragmentation would give back.
func (s Space) Unused() int64 { return s.Size - s.InUse }

// headroom is a twentieth of the quota, and under a small quota enough for a large request.
func (s Space) headroom() int64 { return max(s.Quota/20, min(s.Quota/4, 2<<20)) }

// HasRoom reports that NOSPACE would not come straight back if it were disarmed. That takes a known quota.
func (s Space) HasRoom() bool { return s.Quota < 0 || s.Quota > 0 && s.Size+s.headroom() <= s.Quota }

// DefragMakesRoom reports a lack of room that defragmentation is sure to cure,
// since a fresh database has few unused pages.
func (s Space) DefragMakesRoom() bool {
	return !s.HasRoom() && Space{Size: s.InUse + s.headroom()/2, Quota: s.Quota}.HasRoom()
}

// NearQuota reports a database at four fifths of its quota, or more.
func (s Space) NearQuota() bool { return s.Quota > 0 && s.Size >= s.Quota/5*4 }

// Mebibytes shows a number of bytes to users.
func Mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
