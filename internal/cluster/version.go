package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Minor is the y of etcd 3.y. Zero means unknown.
type Minor int

// The minor versions that the provider runs.
const (
	OldestMinor Minor = 5
	NewestMinor Minor = 7
)

func (m Minor) String() string { return fmt.Sprintf("3.%d", int(m)) }

// Version is an etcd 3 release. The zero value means unknown.
type Version struct {
	Minor Minor
	Patch int
}

var versionPattern = regexp.MustCompile(`^[vV]?3\.(\d{1,3})\.(\d{1,4})$`)

// ParseVersion reads a release as users type it, and refuses one that the provider cannot run.
func ParseVersion(text string) (Version, error) {
	var v Version
	if err := v.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil {
		return v, err
	}
	if v.Minor < OldestMinor || v.Minor > NewestMinor {
		return Version{}, fmt.Errorf("etcd %s is not supported: use a release of %s to %s", v, OldestMinor, NewestMinor)
	}
	return v, nil
}

// ReportedVersion reads a version that etcd reports, and gives zero for anything else.
func ReportedVersion(text string) Version {
	release, _, _ := strings.Cut(text, "-")
	var v Version
	if v.UnmarshalText([]byte(release)) != nil {
		return Version{}
	}
	return v
}

func (v Version) String() string { return fmt.Sprintf("%s.%d", v.Minor, v.Patch) }

// Compare orders versions from old to new.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// MarshalText gives the form 3.6.18.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads the form 3.6.18, with or without a leading v.
func (v *Version) UnmarshalText(text []byte) error {
	match := versionPattern.FindSubmatch(text)
	if match == nil {
		return fmt.Errorf("%q is not an etcd release: give all three numbers, such as 3.6.18", text)
	}
	minor, _ := strconv.Atoi(string(match[1]))
	patch, _ := strconv.Atoi(string(match[2]))
	*v = Version{Minor(minor), patch}
	return nil
}

// CheckVersionChange refuses a change that etcd does not support, and names the version to go to first.
func CheckVersionChange(from, to Version) error {
	floor := upgradesToNextMinor.FirstFor(from.Minor)
	switch {
	case to.Minor > from.Minor && floor.Minor == from.Minor && from.Compare(floor) < 0:
		return fmt.Errorf(
			"etcd %s is too old to upgrade to %s: apply version %s or a later %s first",
			from, to.Minor, floor, from.Minor)
	case to.Minor > from.Minor+1:
		next := upgradesToNextMinor.FirstFor(from.Minor + 1)
		return fmt.Errorf(
			"etcd cannot skip a minor version from %s to %s: apply version %s or a later %s first",
			from, to, next, next.Minor)
	case to.Minor < from.Minor-1:
		return fmt.Errorf(
			"etcd cannot skip a minor version from %s down to %s: apply the latest %s first", from, to, from.Minor-1)
	}
	return nil
}

// MaxLearners is how many learners a member of this minor version accepts at once.
// Every member must use the same number, or their member lists diverge, so it is not a setting.
func (m Minor) MaxLearners() int {
	if m <= 5 {
		return 1
	}
	return 8
}
