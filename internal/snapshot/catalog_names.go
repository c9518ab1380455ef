package snapshot

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
)

const nameTimeLayout = "20060102T150405Z"

var (
	unsafeInName = regexp.MustCompile(`^\.|[^A-Za-z0-9._-]`)
	ourName      = regexp.MustCompile(`^(.+)-(\d{8}T\d{6}Z)-([a-z]+)-[a-z2-7]{8}\.db(?:\.age)?$`)
	// foreignName takes every zip, since users of k3s and RKE choose the names, but not every gzip: most are logs.
	foreignName = regexp.MustCompile(`(?:\.db|\.zip|\.db\.gz|snap[^.]*\.gz)(?:\.age)?$`)
)

// newName is random so that no save, and no clean-up after a failed one, can
// touch another's object.
func newName(o Origin, encrypted bool) string {
	name := fmt.Sprintf("%s-%s-%s-%s.db", nameLabel(o.ClusterName), o.Time.Format(nameTimeLayout), o.Kind,
		strings.ToLower(rand.Text()[:8]))
	if encrypted {
		name += ".age"
	}
	return name
}

func nameLabel(clusterName string) string {
	label := unsafeInName.ReplaceAllString(clusterName, "_")
	return label[:min(len(label), 100)]
}

// looksLikeSnapshot picks foreign snapshots out of a folder without reading
// them: by their telltale size or, so that a damaged one is not silently passed
// over, by their name. etcdctl writes to NAME.part until it has finished.
func looksLikeSnapshot(o Object) bool {
	name := strings.ToLower(o.Name)
	if strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".part") || strings.HasSuffix(name, manifestSuffix) {
		return false
	}
	const smallestDatabase = 4 * 4096
	hasTelltaleSize := o.Size > smallestDatabase && o.Size%sectorSize == trailerSize
	return hasTelltaleSize || foreignName.MatchString(name)
}
