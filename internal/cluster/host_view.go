package cluster

// HostView is what one host can tell of its cluster with no quorum, and no login to the other hosts.
type HostView struct {
	Marker Marker
	// Log is the end of its own member's log. It is nil if there is none that can be read.
	Log *LogHead
	// Own is what its own member says, and Others has a reply for every other host in the roster.
	Own    Reply
	Others []Reply
}

// Reply is what the member on one host has said, whichever cluster it belongs to by now.
type Reply struct {
	Entry Entry
	Probe
	// Silence is why there was no answer.
	Silence string
}

// Answered reports a member that runs.
func (r Reply) Answered() bool { return r.Silence == "" }

// HasQuorum reports a voter that answered, and is part of a quorum.
func (r Reply) HasQuorum() bool { return r.Answered() && r.IsInQuorum() }

// Name is the member's name in the configuration.
func (r Reply) Name() string { return r.Entry.Name }

// HostRestore is a person's request, on a host, to make a new cluster there.
type HostRestore struct {
	// From is FromSurvivor for the host's own data, FromBackups, or a snapshot or a place that holds some.
	From string
	// Stopped names the members that the person knows to be stopped or destroyed.
	Stopped []string
	// AllowOlder is their word to go on although newer data is known to exist.
	AllowOlder bool
}

// FromBackups asks for the newest snapshot at the cluster's backup destination.
const FromBackups = "backups"

// HostRestoreID names a restore that a person has made on a host. Every host can work it out.
func HostRestoreID(restored ID) string { return "etcd-agent-" + restored.String() }
