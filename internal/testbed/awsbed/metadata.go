package awsbed

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

// MetadataEndpoint is where each instance finds its own stand-in for the metadata service.
const MetadataEndpoint = "http://" + testbed.LoopbackAddress

const (
	tokenHeader    = "X-Aws-Ec2-Metadata-Token"
	lifetimeHeader = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	longestToken   = 6 * time.Hour

	credentialsPath = "meta-data/iam/security-credentials/"
)

// metadataService speaks IMDSv2 only, like an instance with http_tokens = "required".
// It never waits for the cloud's lock, since SDKs give it only half a second to answer.
type metadataService struct {
	// pages are by their path below /latest/. An empty one is a 404.
	pages map[string]string

	mu sync.Mutex
	// tokens holds when each expires.
	tokens map[string]time.Time
}

// newMetadataService describes the instance as it is at its launch.
func newMetadataService(i *Instance) *metadataService {
	m := &metadataService{tokens: map[string]time.Time{}}
	i.cloud.locked(func() {
		role := i.roleName()
		m.pages = map[string]string{
			"meta-data/instance-id":                 i.ID,
			"meta-data/local-ipv4":                  i.Address,
			"meta-data/placement/availability-zone": i.Zone,
			"meta-data/placement/region":            Region,
			"meta-data/services/domain":             "amazonaws.com",
			"meta-data/services/partition":          "aws",
			"dynamic/instance-identity/document":    i.identityDocument(),
			credentialsPath:                         role,
		}
		if role != "" {
			m.pages[credentialsPath+role] = i.credentialsDocument()
		}
	})
	return m
}

func (m *metadataService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var answer string
	var status int
	m.mu.Lock()
	if r.Method == http.MethodPut && r.URL.Path == "/latest/api/token" {
		answer, status = m.newToken(r.Header.Get(lifetimeHeader))
		w.Header().Set(lifetimeHeader, r.Header.Get(lifetimeHeader))
	} else {
		answer, status = m.read(r.Header.Get(tokenHeader), strings.TrimPrefix(r.URL.Path, "/latest/"))
	}
	m.mu.Unlock()
	w.WriteHeader(status)
	_, _ = io.WriteString(w, answer) // The instance may have been killed.
}

func (m *metadataService) newToken(seconds string) (token string, status int) {
	count, _ := strconv.Atoi(seconds)
	lifetime := time.Duration(count) * time.Second
	if lifetime <= 0 || lifetime > longestToken {
		return "", http.StatusBadRequest
	}
	token = rand.Text()
	m.tokens[token] = time.Now().Add(lifetime)
	return token, http.StatusOK
}

func (m *metadataService) read(token, path string) (answer string, status int) {
	if time.Now().After(m.tokens[token]) {
		return "", http.StatusUnauthorized
	}
	if answer = m.pages[path]; answer == "" {
		return "", http.StatusNotFound
	}
	return answer, http.StatusOK
}

func (i *Instance) identityDocument() string {
	return metadataJSON(map[string]string{
		"accountId": i.cloud.Account, "availabilityZone": i.Zone, "imageId": i.Image, "instanceId": i.ID,
		"instanceType": i.instanceType, "privateIp": i.Address, "region": Region, "version": "2017-09-30",
	})
}

func (i *Instance) credentialsDocument() string {
	now := time.Now().UTC()
	return metadataJSON(map[string]string{
		"Code": "Success", "Type": "AWS-HMAC",
		"AccessKeyId": string(i.Caller()), "SecretAccessKey": secretKey, "Token": i.sessionToken(),
		"LastUpdated": now.Format(time.RFC3339), "Expiration": now.Add(6 * time.Hour).Format(time.RFC3339),
	})
}

// metadataJSON has a field on each line and a space before each colon, as the service does.
func metadataJSON(fields map[string]string) string {
	encoded, _ := json.MarshalIndent(fields, "", "  ") // Strings always encode.
	return strings.ReplaceAll(string(encoded), `": `, `" : `)
}
