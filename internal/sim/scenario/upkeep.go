package scenario

import (
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// MiB is the unit of database sizes.
const MiB = 1 << 20

// Raise has every member that answers report the alarm.
func (s *Scenario) Raise(alarm string) *Scenario {
	for i, m := range s.Observed.Members {
		if m.Version.Minor != 0 {
			s.Observed.Members[i].Alarms = append(s.Observed.Members[i].Alarms, alarm)
		}
	}
	return s
}

// Corrupt raises the alarm. A word is a member's name and a digit for its hash, or "!" if the alarm names it.
func (s *Scenario) Corrupt(audits string) *Scenario {
	for word := range strings.FieldsSeq(audits) {
		if audit := &s.MemberOn(word[:1]).Audit; word[1] == '!' {
			audit.Accused = true
		} else {
			audit.Hash = cluster.Hash{Revision: 9, Sum: uint32(word[1] - '0')}
		}
	}
	return s.Raise(cluster.CorruptAlarm)
}

// Full gives every member a database at etcd's default quota.
func (s *Scenario) Full(inUseMiB int64) *Scenario {
	for i, m := range s.Observed.Members {
		if m.Version.Minor != 0 {
			s.Observed.Members[i].Space = cluster.Space{Size: cluster.DefaultQuota, InUse: inUseMiB * MiB}
		}
	}
	return s
}

// Quota sets the wanted quota-backend-bytes.
func (s *Scenario) Quota(bytes int64) *Scenario {
	s.Wanted.Settings.Flags = cluster.Flags{cluster.QuotaFlag: strconv.FormatInt(bytes, 10)}
	return s
}
