package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const officialReleases = "https://github.com/etcd-io/etcd/releases/download"

// errAbsent is a mirror's definite answer that it lacks a file.
var errAbsent = errors.New("the file is not there")

type mirror interface {
	// read hands a release's file to consume, and calls it afresh on a retry.
	read(ctx context.Context, tag, name string, consume func(io.Reader) error) error
	// identity differs between mirrors that may serve different files.
	identity() string
	// String is safe to show: it holds no credentials.
	String() string
}

func parseMirror(text string) (mirror, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		text = officialReleases
	}
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		lower := strings.ToLower(text)
		login, _, hasAt := strings.Cut(text, "@")
		hasPassword := hasAt && strings.Contains(login, ":") && !strings.ContainsAny(login, `/\`)
		if hasPassword || strings.HasPrefix(lower, "http:") || strings.HasPrefix(lower, "https:") {
			return nil, errors.New("the release mirror looks like a mistyped URL; start it with https://")
		}
		return newFolder(text)
	}
	switch strings.ToLower(scheme) {
	case "http", "https":
		return newWebMirror(text)
	case "file":
		return newFolderFromURL(rest)
	default:
		return nil, errors.New("the release mirror has an unsupported scheme; " +
			"give an https://, http:// or file:// URL, or a folder")
	}
}

// withSetting names the setting by which the user gets past a source that cannot be read.
func withSetting(m mirror, err error) error {
	if m.identity() == officialReleases {
		return fmt.Errorf("%w. Without access to GitHub, set release_mirror or TF_ETCD_RELEASE_MIRROR", err)
	}
	return fmt.Errorf("%w (the mirror is set by release_mirror or TF_ETCD_RELEASE_MIRROR)", err)
}

type folder string

func newFolder(path string) (mirror, error) {
	abs, err := absolutePath(path)
	if err != nil {
		return nil, fmt.Errorf("release mirror: %w", err)
	}
	return folder(abs), nil
}

func newFolderFromURL(afterScheme string) (mirror, error) {
	path, err := url.PathUnescape(strings.TrimPrefix(afterScheme, "localhost"))
	if err != nil || !strings.HasPrefix(path, "/") {
		return nil, errors.New("a file URL for the release mirror must look like file:///absolute/path; " +
			"or give the folder without file://")
	}
	if filepath.VolumeName(path[1:]) != "" { // file:///C:/mirror
		path = path[1:]
	}
	return newFolder(path)
}

func (f folder) String() string   { return string(f) }
func (f folder) identity() string { return string(f) }

func (f folder) read(_ context.Context, tag, name string, consume func(io.Reader) error) error {
	// A folder that is not mounted says nothing about which versions exist.
	if _, err := os.Stat(string(f)); err != nil {
		return fmt.Errorf("the mirror folder cannot be read: %w", err)
	}
	dir := filepath.Join(string(f), tag)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return errAbsent
	}
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return fmt.Errorf("%w. Copy that file of the release into the mirror", err)
	}
	defer func() { _ = file.Close() }()
	return consume(file)
}
