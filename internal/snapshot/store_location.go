package snapshot

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

// Location is a place on this machine or in S3. It may name a folder or prefix,
// or one snapshot.
type Location struct {
	// Bucket is empty for a place on this machine.
	Bucket string
	// Path is an absolute path, or an S3 key with no slash at either end.
	Path string
}

// Wider than AWS's rule, for old buckets and other S3 servers.
var bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,254}$`)

// ParseLocation reads a path (absolute, relative or under ~), a file:// URL or
// s3://bucket/prefix. A trailing slash makes no difference. As in the AWS CLI,
// an S3 key is taken literally, not percent-decoded.
func ParseLocation(text string) (Location, error) {
	text = strings.TrimSpace(text)
	if text == "" || strings.ContainsFunc(text, unicode.IsControl) {
		return Location{}, errors.New("the location is empty or holds a control character; " +
			"give a folder or s3://bucket/prefix")
	}
	scheme, rest, isURL := strings.Cut(text, "://")
	switch scheme = strings.ToLower(scheme); {
	case !isURL && (strings.HasPrefix(scheme, "s3:") || strings.HasPrefix(scheme, "arn:")):
		return Location{}, errors.New("write an S3 location as s3://bucket/prefix")
	case !isURL && strings.HasPrefix(scheme, "file:"):
		return parseFileURL(text[len("file:"):])
	case !isURL:
		return parsePath(text)
	case scheme == "s3":
		return parseS3(rest)
	case scheme == "file":
		return parseFileURL(strings.TrimPrefix(rest, "localhost"))
	default:
		return Location{}, fmt.Errorf("%s:// locations are not supported; "+
			"give a folder or s3://bucket/prefix, and set the endpoint separately for other S3 servers", scheme)
	}
}

func parseS3(afterScheme string) (Location, error) {
	bucket, key, _ := strings.Cut(afterScheme, "/")
	if !bucketPattern.MatchString(bucket) {
		// The text is not shown: people put keys in front of the bucket.
		return Location{}, errors.New("s3:// must be followed by a bucket's name alone, as in s3://bucket/prefix; " +
			"set the endpoint and credentials separately")
	}
	key = strings.Trim(key, "/")
	for part := range strings.SplitSeq(key, "/") {
		if part == "." || part == ".." {
			return Location{}, fmt.Errorf("the S3 prefix %q holds %q, which servers read in different ways; remove it", key, part)
		}
	}
	return Location{Bucket: bucket, Path: key}, nil
}

func parseFileURL(escaped string) (Location, error) {
	name, err := url.PathUnescape(escaped)
	if err != nil || !strings.HasPrefix(name, "/") {
		return Location{}, errors.New("a file URL must look like file:///absolute/path; or give the path without file://")
	}
	if filepath.VolumeName(name[1:]) != "" { // file:///C:/backups
		name = name[1:]
	}
	return parsePath(name)
}

func parsePath(name string) (Location, error) {
	if name == "~" || strings.HasPrefix(filepath.ToSlash(name), "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return Location{}, fmt.Errorf("cannot expand %q: %w. Give an absolute path", name, err)
		}
		name = filepath.Join(home, name[1:])
	} else if strings.HasPrefix(name, "~") {
		return Location{}, fmt.Errorf("cannot expand %q: only ~/ is understood. Give an absolute path", name)
	}
	abs, err := filepath.Abs(name)
	return Location{Path: abs}, err
}

// IsS3 reports whether the location is in a bucket.
func (l Location) IsS3() bool { return l.Bucket != "" }

// String gives the form that ParseLocation reads back.
func (l Location) String() string {
	if l.IsS3() {
		return strings.TrimSuffix("s3://"+l.Bucket+"/"+l.Path, "/")
	}
	return l.Path
}

// Split separates a snapshot's location into its store's and its name there.
func (l Location) Split() (parent Location, name string) {
	if l.IsS3() {
		prefix, name := path.Split(l.Path)
		return Location{Bucket: l.Bucket, Path: strings.TrimSuffix(prefix, "/")}, name
	}
	dir, name := filepath.Split(l.Path)
	return Location{Path: filepath.Clean(dir)}, name
}
