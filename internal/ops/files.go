package ops

import "github.com/quorumkeep/terraform-provider-etcd/internal/textfile"

// ReadSmallFile reads a file that an import ID names.
func ReadSmallFile(name string) (string, error) {
	path, err := ParseLocalPath(name)
	if err != nil {
		return "", err
	}
	return textfile.Read(path, textfile.UsualLimit)
}
