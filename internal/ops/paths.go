package ops

import (
	"errors"
	"fmt"
	"os"
	posix "path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
)

func checkPathText(text string) error {
	if strings.ContainsFunc(text, unicode.IsControl) || strings.TrimSpace(text) != text {
		return fmt.Errorf("%q holds a control character, or begins or ends with white space", text)
	}
	return CheckNotBlank(text)
}

// ParseLocalPath makes a path on this machine absolute.
func ParseLocalPath(text string) (string, error) {
	if err := checkPathText(text); err != nil {
		return "", err
	}
	expanded, err := machine.ExpandHome(text)
	if err != nil || filepath.IsAbs(expanded) {
		return filepath.Clean(expanded), err
	}
	// A member is found by the path in its command line, which must not depend on the link
	// through which the user came here.
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, expanded), err
}

// ParseRemotePath cleans a path on a host, which has to be absolute.
func ParseRemotePath(text string) (string, error) {
	if err := checkPathText(text); err != nil {
		return "", err
	}
	if !posix.IsAbs(text) {
		return "", fmt.Errorf("%q is not an absolute path. "+
			"The member runs as its own user, who has no home for ~ or a relative path to start from", text)
	}
	return posix.Clean(text), nil
}

// CheckDataDir refuses a folder that holds other things, since a member's folder is cleared when it leaves.
func CheckDataDir(dir string) error {
	if slices.Contains([]string{
		"/", "/etc", "/home", "/opt", "/root", "/tmp", "/usr", "/var", "/var/lib", DefaultRoot,
	}, dir) {
		return fmt.Errorf("%s is shared with other things: give the member a folder of its own below it", dir)
	}
	return nil
}

// CheckBinaryDir refuses a path that a systemd unit cannot name.
func CheckBinaryDir(dir string) error {
	if strings.ContainsAny(dir, `"'\$`) {
		return errors.New("systemd cannot run a program whose path holds a quote, a backslash or a dollar sign")
	}
	return nil
}

// CheckNotBlank refuses a text that is empty or only white space.
func CheckNotBlank(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("it is empty. Give a value, or null for none")
	}
	return nil
}
