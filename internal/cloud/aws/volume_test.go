package aws

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func freeVolume(zone, more string) string {
	return set("volumeSet", tag("status", "available")+tag("availabilityZone", zone)+more)
}

func heldVolume(instance, state, device string) string {
	return set("volumeSet", tag("status", "in-use")+set("attachmentSet", tag("instanceId", instance)+tag("status", state)+tag("device", device)))
}

var available = freeVolume("eu-west-1a", "")

func TestAttachSitsOutEveryDelay(t *testing.T) {
	s, c := newServer(t)
	s.on("DescribeVolumes",
		refusal(volumeNotFound, "too new"), heldVolume("i-0", "attached", "/dev/xvdcq"), heldVolume("i-0", "detaching", "/dev/xvdcq"),
		available, available, available, available, // for each answer of DescribeInstances, and the refused name
		available, heldVolume("i-1", "attaching", "/dev/xvdcs"), available, heldVolume("i-1", "attached", "/dev/xvdcs"))
	s.on("DescribeInstances", reservations(), reservations(machine("i-1", "pending")),
		reservations(machine("i-1", "running", set("blockDeviceMapping", tag("deviceName", "/dev/xvda"), tag("deviceName", "/dev/xvdcq")))))
	s.on("AttachVolume", refusal("InvalidParameterValue", "Attachment point /dev/xvdcr is already in use"), "")
	got, err := c.Attach(t.Context(), "vol-1", "i-1")
	if err != nil || got != (cloud.Attachment{Instance: "i-1", Device: "/dev/xvdcs"}) {
		t.Fatal(got, err)
	}
	s.wantRequests(t, "AttachVolume", 2, "Device=/dev/xvdcs", "InstanceId=i-1", "VolumeId=vol-1")
}

func TestAttachAcceptsLosingTheRaceToTheAgent(t *testing.T) {
	s, c := newServer(t)
	s.on("DescribeVolumes", available, heldVolume("i-1", "attached", "/dev/xvdcr"))
	s.on("DescribeInstances", reservations(machine("i-1", "running")))
	s.on("AttachVolume", refusal("VolumeInUse", "vol-1 is already attached to an instance"))
	if got, err := c.Attach(t.Context(), "vol-1", "i-1"); err != nil || got != (cloud.Attachment{Instance: "i-1", Device: "/dev/xvdcr"}) {
		t.Fatal(got, err)
	}
}

func TestAttachWaitsForAHolderThatIsShuttingDown(t *testing.T) {
	s, c := newServer(t)
	c.pace.doubt = 0
	s.on("DescribeVolumes", heldVolume("i-0", "attached", "/dev/xvdcq"), available, heldVolume("i-1", "attached", "/dev/xvdcq"))
	s.on("DescribeInstances", reservations(machine("i-0", "shutting-down"), machine("i-1", "running")))
	s.on("AttachVolume", "")
	_, err := c.Attach(t.Context(), "vol-1", "i-1")
	must(t, err)
	s.wantRequests(t, "DetachVolume", 0)
}

func TestAttachRefuses(t *testing.T) {
	s, c := newServer(t)
	c.pace.doubt = 0
	s.on("DescribeInstances", reservations(machine("i-0", "running"), machine("i-1", "running")))
	for volume, want := range map[string]string{
		freeVolume("eu-west-1b", ""):                                "the volume is in eu-west-1b and the instance in eu-west-1a",
		freeVolume("eu-west-1a", tag("multiAttachEnabled", "true")): "Multi-Attach",
		heldVolume("i-0", "attached", "/dev/sdf"):                   "i-0 has the volume",
		set("volumeSet", tag("status", "error")):                    `state is "error"`,
		refusal(volumeNotFound, "no"):                               "no volume vol-1 in eu-west-1",
	} {
		s.on("DescribeVolumes", volume)
		_, err := c.Attach(t.Context(), "vol-1", "i-1")
		if wantError(t, err, "attaching vol-1 to i-1", want); errors.Is(err, cluster.ErrTransient) {
			t.Errorf("%v is called transient", err)
		}
	}
	s.wantRequests(t, "AttachVolume", 0)
	s.wantRequests(t, "DetachVolume", 0)
}

func TestAttachmentTellsWhoMadeIt(t *testing.T) {
	s, c := newServer(t)
	for volume, want := range map[string]cloud.Attachment{
		available: {},
		heldVolume("i-1", "detached", "/dev/xvdcq"):  {},
		heldVolume("i-1", "detaching", "/dev/xvdcq"): {Instance: "i-1", Device: "/dev/xvdcq"},
		heldVolume("i-1", "attached", "/dev/sdf"):    {Instance: "i-1", Device: "/dev/sdf", Foreign: true},
	} {
		s.on("DescribeVolumes", volume)
		if got, err := c.Attachment(t.Context(), "vol-1"); got != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestSlowDetachIsAskedForOnceAndNeverForced(t *testing.T) {
	s, c := newServer(t)
	attached, detaching, broken := heldVolume("i-1", "attached", "/dev/xvdcq"), heldVolume("i-1", "detaching", "/dev/xvdcq"), refusal("InternalError", "")
	s.on("DescribeVolumes", attached, attached, detaching, broken, broken, broken, heldVolume("i-1", "busy", "/dev/xvdcq"), detaching, available)
	s.on("DetachVolume", "")
	must(t, c.Detach(t.Context(), "vol-1", "i-1"))
	s.wantRequests(t, "DescribeVolumes", 9)
	s.wantRequests(t, "DetachVolume", 1, "InstanceId=i-1", "Force=")

	s.on("DescribeVolumes", heldVolume("i-2", "attached", "/dev/xvdcq"))
	must(t, c.Detach(t.Context(), "vol-1", "i-1"))
	s.wantRequests(t, "DetachVolume", 1)
}

func TestStuckDetachSaysWhatItSaw(t *testing.T) {
	s, c := newServer(t)
	s.on("DescribeVolumes", heldVolume("i-1", "busy", "/dev/xvdcq"))
	s.on("DetachVolume", "")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for len(s.asked("DescribeVolumes")) < 3 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	err := c.Detach(ctx, "vol-1", "i-1")
	if wantError(t, err, "detaching vol-1 from i-1", `"busy"`, "never forced"); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	c.pace.volume = 0
	err = c.Detach(t.Context(), "vol-1", "i-1")
	if wantError(t, err, `"busy"`); !errors.Is(err, cluster.ErrTransient) {
		t.Error(err)
	}
	s.wantRequests(t, "DetachVolume", 2, "Force=")
}
