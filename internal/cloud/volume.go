package cloud

// Volume is a disk of a member's own, which is mounted at its data_dir. Either CloudID or Device is set.
type Volume struct {
	CloudID string `json:"ebs_id,omitempty"`
	Device  string `json:"device,omitempty"`
	// GiB is the size that the disk is known to have, or zero.
	GiB int64 `json:"gib,omitempty"`
	// BlankIsNoise is set for one mount, when the cloud has said that blocks which were never written read as noise.
	BlankIsNoise bool `json:"-"`
}

// Exists reports whether the host has a volume at all.
func (v Volume) Exists() bool { return v.CloudID != "" || v.Device != "" }

// Name is the volume's ID or device.
func (v Volume) Name() string { return v.CloudID + v.Device }

// VolumeState is what a machine shows of a host's volume. It is zero for a host without one.
type VolumeState struct {
	// Unmounted means that data_dir is not the volume, so nothing may be concluded from it or written to it.
	Unmounted bool `json:"unmounted,omitempty"`
	// Covered means that data_dir holds a member's data all the same, which may be on the machine's own disk.
	Covered bool `json:"covered,omitempty"`
	// Volatile means that the volume is mounted, but would not be after a reboot.
	Volatile bool `json:"volatile,omitempty"`
	// Growable means that the disk is larger than its file system.
	Growable bool `json:"growable,omitempty"`
	// GiB is the size of the mounted disk, rounded down.
	GiB int64 `json:"gib,omitempty"`
}

// Attachment says where a volume is. It is zero for one that is available.
type Attachment struct {
	Instance string
	// Device is the name given when it was attached.
	Device string
	// Foreign is set when the provider did not make the attachment.
	Foreign bool
	// BlankIsNoise is set, by attaching, for an encrypted volume that was not made from a snapshot.
	BlankIsNoise bool
}
