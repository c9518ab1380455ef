package awsbed

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

// State is an instance's state in EC2.
type State string

// The states.
const (
	Pending      State = "pending"
	Running      State = "running"
	Stopping     State = "stopping"
	Stopped      State = "stopped"
	ShuttingDown State = "shutting-down"
	Terminated   State = "terminated"
)

var stateCodes = map[State]int{Pending: 0, Running: 16, ShuttingDown: 32, Terminated: 48, Stopping: 64, Stopped: 80}

func (s State) xml(name string) *Node {
	return element(name, leaf("code", stateCodes[s]), leaf("name", s))
}

func (s State) ending() bool { return s == ShuttingDown || s == Terminated }

// Instance is an EC2 instance, with a real host unless it is pending or terminated.
type Instance struct {
	ID, Address, Zone, Image string

	cloud        *Cloud
	instanceType string
	// profile is the name of its instance profile, if any.
	profile string
	// fixedInterface is the ID of the network interface that it was given, if any.
	fixedInterface string
	state          State
	host           *testbed.Host
	// idle is closed when the last piece of work on the host is done.
	idle chan struct{}
}

// Instance returns an instance in any state, and fails the test if there never was one with that ID.
func (c *Cloud) Instance(id string) *Instance {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	i, err := c.instance(id)
	c.must(err)
	return i
}

// Instances returns those that are not terminated or shutting down, oldest first.
func (c *Cloud) Instances() []*Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.instances), func(i *Instance) bool { return i.state.ending() })
}

func (c *Cloud) instance(id string) (*Instance, error) {
	for _, i := range c.instances {
		if i.ID == id {
			return i, nil
		}
	}
	return nil, faultf("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
}

// State returns what EC2 would say.
func (i *Instance) State() State {
	i.cloud.mu.Lock()
	defer i.cloud.mu.Unlock()
	return i.state
}

// Await waits for a state.
func (i *Instance) Await(state State) {
	i.cloud.t.Helper()
	testbed.Eventually(i.cloud.t, func() error {
		if found := i.State(); found != state {
			return fmt.Errorf("%s is %s, not %s", i.ID, found, state)
		}
		return nil
	})
}

// Host waits until the instance runs, and returns its machine. EC2 does not notice what a test does to that.
func (i *Instance) Host() *testbed.Host {
	i.cloud.t.Helper()
	i.Await(Running)
	return i.host
}

// HostIfRunning is nil for an instance that is not running.
func (i *Instance) HostIfRunning() *testbed.Host {
	if i.State() != Running {
		return nil
	}
	return i.host
}

// Protection returns whether the instance is protected from termination, and from being stopped.
func (i *Instance) Protection() (termination, stop bool) {
	c := i.cloud
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	termination, err := c.protected(i, terminationProtection)
	c.must(err)
	stop, err = c.protected(i, stopProtection)
	c.must(err)
	return termination, stop
}

// Kill ends instances at the same moment, as failed hardware would, whatever protects them. It waits until they are terminated.
func (c *Cloud) Kill(instances ...*Instance) {
	c.t.Helper()
	c.locked(func() {
		for _, i := range instances {
			c.terminate(i)
		}
	})
	for _, i := range instances {
		i.Await(Terminated)
	}
}

// later does slow work on an instance's host, outside the lock and after the work asked for before.
func (c *Cloud) later(i *Instance, work func() error) {
	before, done := i.idle, make(chan struct{})
	i.idle = done
	c.work.Go(func() {
		defer close(done)
		if before != nil {
			<-before
		}
		if c.ctx.Err() == nil {
			c.complain(work())
		}
	})
}

// advance leaves alone an instance that has been sent elsewhere meanwhile.
func (c *Cloud) advance(i *Instance, from, to State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i.state == from {
		i.state = to
	}
}

const (
	userDataFile    = "/var/lib/cloud/data/user-data"
	environmentFile = "/etc/default/etcd-agent"
)

func (c *Cloud) boot(i *Instance, userData string) error {
	// Credentials and the region are not here: they come from the metadata service, as on AWS.
	environment := "AWS_ENDPOINT_URL=" + c.URL + "\nAWS_EC2_METADATA_SERVICE_ENDPOINT=" + MetadataEndpoint + "\n"
	files := map[string]string{
		"/var/lib/cloud/data/instance-id": i.ID + "\n",
		"/etc/environment":                environment,
		environmentFile:                   environment,
		userDataFile:                      userData,
	}
	if i.Image == ImageWithoutSSH {
		files["/etc/ssh/sshd_not_to_be_run"], userData = "", ""
	}
	host, err := testbed.StartHost(testbed.HostOptions{
		Address: i.Address, Files: files, Curl: true, Stocked: !testbed.Soak(),
		Loopback: newMetadataService(i),
	})
	if err != nil {
		return err
	}
	c.locked(func() { i.host = host })
	c.advance(i, Pending, Running)
	if !strings.HasPrefix(userData, "#!") {
		return nil
	}
	_, err = host.Exec(`chmod 700 "$1"
systemd-run --quiet --no-block --unit=cloud-final --service-type=oneshot --remain-after-exit --property=EnvironmentFile="$2" "$1"`,
		userDataFile, environmentFile)
	return err
}

func decodeUserData(encoded string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", faultf("InvalidParameterValue", "Invalid BASE64 encoding of user data.")
	}
	if len(data) > 16384 {
		return "", faultf("InvalidParameterValue", "User data is limited to 16384 bytes")
	}
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, err = io.ReadAll(unzipped)
		return string(data), err
	}
	return string(data), nil
}

// terminate ignores protection, as Auto Scaling and failures do. It pulls the plug, which is harder on etcd than EC2's shutdown.
func (c *Cloud) terminate(i *Instance) {
	if i.state.ending() {
		return
	}
	i.state = ShuttingDown
	c.later(i, func() error {
		var err error
		if i.host != nil {
			err = i.host.Close()
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		_, liftErr := c.moto(EC2, "ModifyInstanceAttribute", Params{"InstanceId": i.ID, "DisableApiTermination.Value": "false"})
		_, motoErr := c.moto(EC2, "TerminateInstances", Params{"InstanceId.1": i.ID})
		i.state = Terminated
		for _, v := range c.volumes {
			if v.holder == i {
				c.startDetaching(v)
			}
		}
		return errors.Join(err, liftErr, motoErr)
	})
}
