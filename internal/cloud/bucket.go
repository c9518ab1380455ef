package cloud

import "strings"

// Bucket says how to reach the object store that has a cluster's backups.
//
// The JSON names are those of marker format 1 and of the agent's set-up 1. They cannot change.
type Bucket struct {
	// EncryptionKey is the key with which the store encrypts the objects.
	EncryptionKey string `json:"kms_key_id,omitempty"`
	Endpoint      string `json:"s3_endpoint,omitempty"`
	Region        string `json:"s3_region,omitempty"`
	PathStyle     bool   `json:"s3_path_style,omitempty"`
}

// ExampleBucket stands for the user's own destination in advice.
const ExampleBucket = "s3://BUCKET/PREFIX"

// InBucket tells a destination, or the place of a snapshot, from a folder on a host.
func InBucket(where string) bool { return strings.HasPrefix(where, "s3://") }
