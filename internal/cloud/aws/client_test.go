package aws

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/account"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func (s *server) wantSigned(t *testing.T, action, scope string) {
	t.Helper()
	requests := s.asked(action)
	if signature := requests[len(requests)-1].Get("Authorization"); !strings.Contains(signature, scope) {
		t.Fatalf("%s was signed with %q, want %q", action, signature, scope)
	}
}

func TestSettingsAreReadOnFirstUse(t *testing.T) {
	s, _ := newServer(t)
	c := newClient(Config{Profile: "etcd"})

	// None of this existed when the client was made.
	t.Setenv("AWS_ENDPOINT_URL", s.URL)
	_, err := c.Power(t.Context(), "i-1")
	wantError(t, err, "reading the AWS configuration", "etcd")
	must(t, os.WriteFile(os.Getenv("AWS_CONFIG_FILE"), []byte("[profile etcd]\nregion=eu-north-1\naws_access_key_id=from-profile\naws_secret_access_key=x\n"), 0o600))
	s.on("DescribeInstances", reservations(machine("i-1", "running")))
	_, err = c.Power(t.Context(), "i-1")
	must(t, err)
	s.wantSigned(t, "DescribeInstances", "Credential=from-profile/")
	s.wantSigned(t, "DescribeInstances", "/eu-north-1/")
}

func TestRoleIsAssumedOnce(t *testing.T) {
	s, c := newServer(t)
	c.config.Role = account.Role{ARN: "arn:aws:iam::123456789012:role/etcd", ExternalID: "secret", Duration: time.Hour}
	s.on("AssumeRole", tag("Credentials", tag("AccessKeyId", "assumed"), tag("SecretAccessKey", "x"), tag("SessionToken", "y"), tag("Expiration", "2200-01-01T00:00:00Z")))
	s.on("DescribeInstances", reservations(machine("i-1", "running")))
	for range 2 {
		_, err := c.Power(t.Context(), "i-1")
		must(t, err)
	}
	s.wantRequests(t, "AssumeRole", 1, "RoleArn="+c.config.Role.ARN, "ExternalId=secret", "DurationSeconds=3600", "RoleSessionName=terraform-provider-etcd")
	s.wantSigned(t, "DescribeInstances", "Credential=assumed/")
}

func TestRegionOfAnARNWins(t *testing.T) {
	s, _ := newServer(t)
	c := newClient(Config{Region: "us-east-2", Endpoint: s.URL})
	s.serveGroup()
	_, err := c.Group(t.Context(), groupARN)
	must(t, err)
	s.wantSigned(t, "DescribeAutoScalingGroups", "/eu-west-1/")
	_, err = c.Power(t.Context(), "i-1")
	must(t, err)
	s.wantSigned(t, "DescribeInstances", "/eu-west-1/")
}

func TestMissingSettingsAreNamedAndNotRetried(t *testing.T) {
	s, c := newServer(t)
	_, err := newClient(Config{Endpoint: s.URL}).Power(t.Context(), "i-1")
	wantError(t, err, "no AWS region")
	_, err = c.Group(t.Context(), "etcd-a")
	wantError(t, err, "not the ARN of an Auto Scaling group")
	_, err = c.TargetGroup(t.Context(), groupARN)
	wantError(t, err, "not the ARN of a target group")

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	_, err = c.Power(t.Context(), "i-1")
	wantError(t, err, "no usable AWS credentials")
	if errors.Is(err, cluster.ErrTransient) {
		t.Error("missing credentials are called transient")
	}
	s.wantRequests(t, "DescribeInstances", 0)
}

func TestThrottlingIsOutlasted(t *testing.T) {
	s, c := newServer(t)
	s.on("DescribeInstances", append(slices.Repeat([]string{refusal("RequestLimitExceeded", "slow down")}, 10), reservations(machine("i-1", "stopped")))...)
	power, err := c.Power(t.Context(), "i-1")
	if err != nil || power != cloud.Off {
		t.Fatal(power, err)
	}
	s.wantRequests(t, "DescribeInstances", 11, "Filter.1.Value.1=i-1")
}

func TestOnlyWhatMayPassIsTransient(t *testing.T) {
	s, c := newServer(t)
	c.pace.throttled = 0
	for code, transient := range map[string]bool{"RequestLimitExceeded": true, "InternalError": true, "UnauthorizedOperation": false, "AuthFailure": false} {
		s.on("DescribeInstances", refusal(code, "no"))
		_, err := c.Power(t.Context(), "i-1")
		wantError(t, err, code)
		if errors.Is(err, cluster.ErrTransient) != transient || errors.Is(err, cloud.ErrNotFound) {
			t.Errorf("%v: transient should be %t", err, transient)
		}
	}
	s.Close()
	if err := c.Detach(t.Context(), "vol-1", "i-1"); !errors.Is(err, cluster.ErrTransient) || strings.Contains(err.Error(), "after ") {
		t.Errorf("a closed port should fail at once, as transient: %v", err)
	}
}

func TestSilentEndpointIsWaitedForOnce(t *testing.T) {
	_, c := newServer(t)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a hang-up
		<-r.Context().Done()
	}))
	defer silent.Close()
	c.config.Endpoint, c.pace.call, c.pace.dial = silent.URL, 50*time.Millisecond, 50*time.Millisecond
	_, first := c.Power(t.Context(), "i-1")
	if !errors.Is(first, cluster.ErrTransient) {
		t.Fatal(first)
	}
	_, second := c.Attachment(t.Context(), "vol-1")
	if remembered, _ := errors.AsType[marked](first); !errors.Is(second, remembered.cause) {
		t.Errorf("the second call tried for itself: %v", second)
	}
}
