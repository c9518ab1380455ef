package cluster

import "slices"

// PinOf returns the entry's host that pins the SSH host key of a group's instance, if the roster has one.
func (r Roster) PinOf(instance string) (pinned Host, known bool) {
	for _, entry := range r.Entries {
		if entry.Host.MachineID == instance && entry.Host.Group.InstanceKey != "" {
			return entry.Host, true
		}
	}
	return Host{}, false
}

// Disputes reports that the roster knows a group's instance by another key than the one it showed.
func (r Roster) Disputes(instance, shown string) bool {
	pinned, known := r.PinOf(instance)
	return known && pinned.Group.InstanceKey != shown
}

// DisputesKeysOf reports that two rosters know one instance by different keys.
// A pin never changes, so one of them is false.
func (r Roster) DisputesKeysOf(other Roster) bool {
	return slices.ContainsFunc(other.Hosts(), func(h Host) bool {
		return h.Group.InstanceKey != "" && r.Disputes(h.MachineID, h.Group.InstanceKey)
	})
}

// WithKeysOf gives a group's host the keys that another has pinned for its instance.
func (h Host) WithKeysOf(pinned Host) Host {
	h.Group.InstanceKey, h.SSH.BastionKey = pinned.Group.InstanceKey, pinned.SSH.BastionKey
	return h
}

// WrongKey says why an instance that showed a disputed key is not believed.
func WrongKey(instance string) string {
	return "instance " + instance + " shows another SSH host key than it first did"
}
