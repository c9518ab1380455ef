package aws

import (
	"errors"
	"reflect"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
)

func target(id, state, reason string) string {
	return tag("Target", tag("Id", id), tag("Port", "2379")) + tag("TargetHealth", tag("State", state), tag("Reason", reason))
}

func health(targets ...string) string { return list("TargetHealthDescriptions", targets...) }

func TestTargetHealth(t *testing.T) {
	s, c := newServer(t)
	s.on("DescribeTargetGroups", list("TargetGroups", tag("TargetType", "lambda")), refusal(targetGroupNotFound, "stale"), list("TargetGroups", tag("TargetType", "instance")))
	s.on("DescribeTargetHealth", health(target("i-6", "unused", "Target.NotRegistered"), target("i-5", "unused", "Target.NotInUse"), target("i-4", "draining", ""),
		target("i-3", "unhealthy.draining", ""), target("i-2", "initial", ""), target("i-1", "healthy", "")))
	_, err := c.TargetGroup(t.Context(), targetGroupARN)
	wantError(t, err, `"lambda"`)
	got, err := c.TargetGroup(t.Context(), targetGroupARN)
	must(t, err)
	var verdicts []cloud.TargetHealth
	for _, registration := range got.Targets {
		verdicts = append(verdicts, registration.Health)
	}
	if !got.ByInstance || !reflect.DeepEqual(verdicts, []cloud.TargetHealth{cloud.Healthy, cloud.Unproven, cloud.Unproven, cloud.Draining, cloud.Unchecked}) {
		t.Errorf("got %+v", got)
	}
}

func TestRegistrationWaitsUntilItShows(t *testing.T) {
	s, c := newServer(t)
	targets := []cloud.Target{{ID: "i-1", Port: 2379}, {ID: "i-2", Port: 2379}}
	first := target("i-1", "healthy", "")
	draining, both := health(first, target("i-2", "draining", "")), health(first, target("i-2", "initial", ""))
	s.on("DescribeTargetHealth", draining, draining, draining, both)
	s.on("RegisterTargets", refusal(invalidTarget, "not in a running state"), "")
	must(t, c.Register(t.Context(), targetGroupARN, targets))
	s.wantRequests(t, "RegisterTargets", 2, "Targets.member.1.Id=i-2", "Targets.member.1.Port=2379")
	s.wantRequests(t, "DescribeTargetHealth", 4)

	s.on("DescribeTargetHealth", both, draining, health(target("i-2", "draining", "")))
	s.on("DeregisterTargets", "")
	must(t, c.Deregister(t.Context(), targetGroupARN, targets))
	s.wantRequests(t, "DeregisterTargets", 2)
	s.wantRequests(t, "DescribeTargetHealth", 7)

	c.pace.doubt = 0
	s.on("DescribeTargetHealth", refusal(targetGroupNotFound, "deleted"))
	must(t, c.Deregister(t.Context(), targetGroupARN, targets))
	if err := c.Register(t.Context(), targetGroupARN, targets); !errors.Is(err, cloud.ErrNotFound) {
		t.Error(err)
	}
}
