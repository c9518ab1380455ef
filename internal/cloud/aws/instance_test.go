package aws

import (
	"errors"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
)

func protection(termination, stop string) string {
	return tag("disableApiTermination", tag("value", termination)) + tag("disableApiStop", tag("value", stop))
}

func TestInstanceIsOnWhileItMayWrite(t *testing.T) {
	s, c := newServer(t)
	for state, want := range map[string]cloud.Power{
		"pending": cloud.On, "running": cloud.On, "stopping": cloud.On, "shutting-down": cloud.On, "stopped": cloud.Off, "terminated": cloud.Terminated,
	} {
		s.on("DescribeInstances", reservations(), reservations(machine("i-1", state))) // unknown at first
		if got, err := c.Power(t.Context(), "i-1"); got != want || err != nil {
			t.Errorf("%s: got %q, %v", state, got, err)
		}
	}
	c.pace.doubt = 0
	_, err := c.Power(t.Context(), "i-2")
	if wantError(t, err, "i-2 in eu-west-1"); !errors.Is(err, cloud.ErrNotFound) {
		t.Error(err)
	}
}

func TestProtectWaitsForANewInstanceAndForBothSettings(t *testing.T) {
	s, c := newServer(t)
	s.on("ModifyInstanceAttribute", refusal(instanceNotFound, "too new"), "")
	s.on("DescribeInstanceAttribute", protection("false", "false"), protection("true", "false"), protection("true", "false"), protection("true", "true"))
	must(t, c.Protect(t.Context(), "i-1", true))
	s.wantRequests(t, "ModifyInstanceAttribute", 3, "DisableApiStop.Value=true", "DisableApiTermination.Value=")
	s.wantRequests(t, "DescribeInstanceAttribute", 5)

	s.on("DescribeInstanceAttribute", protection("true", "false"))
	if degree, err := c.Protection(t.Context(), "i-1"); degree != cloud.HalfProtected || err != nil {
		t.Errorf("an instance that can be stopped: %d, %v", degree, err)
	}
}

func TestLiftingFailsOnlyForAnInstanceThatExists(t *testing.T) {
	s, c := newServer(t)
	c.pace.doubt = 0
	s.on("ModifyInstanceAttribute", refusal("IncorrectInstanceState", "no"))
	for _, gone := range []string{reservations(), reservations(machine("i-1", "terminated"))} {
		s.on("DescribeInstances", gone)
		must(t, c.Protect(t.Context(), "i-1", false))
	}
	for _, there := range []string{reservations(machine("i-1", "running")), refusal("UnauthorizedOperation", "no")} {
		s.on("DescribeInstances", there)
		wantError(t, c.Protect(t.Context(), "i-1", false), "lifting the protection of i-1", "IncorrectInstanceState")
	}
}
