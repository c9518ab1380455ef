package aws

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
)

const instanceNotFound = "InvalidInstanceID.NotFound"

// Power is ErrNotFound about an hour after termination, but also in the wrong region or account.
func (c *Client) Power(ctx context.Context, instance string) (cloud.Power, error) {
	r, err := c.homeOf(ctx, instance)
	if err != nil {
		return "", err
	}
	found, err := c.findInstance(ctx, r, instance)
	switch {
	case err != nil:
		return "", err
	case stateOf(found) == types.InstanceStateNameTerminated:
		return cloud.Terminated, nil
	case stateOf(found) == types.InstanceStateNameStopped:
		return cloud.Off, nil
	}
	return cloud.On, nil
}

// Protection says which of termination and stop protection the instance has.
func (c *Client) Protection(ctx context.Context, instance string) (cloud.Protection, error) {
	r, err := c.homeOf(ctx, instance)
	if err != nil {
		return cloud.Unprotected, err
	}
	return find(ctx, c, instance, func() (cloud.Protection, error) {
		if both, err := r.protectionIs(ctx, instance, true); both || err != nil {
			return cloud.Protected, err
		}
		if neither, err := r.protectionIs(ctx, instance, false); neither || err != nil {
			return cloud.Unprotected, err
		}
		return cloud.HalfProtected, nil
	})
}

// Protect sets or lifts both, and waits until that shows. Lifting succeeds for an instance that is gone.
func (c *Client) Protect(ctx context.Context, instance string, on bool) error {
	r, err := c.homeOf(ctx, instance)
	if err != nil {
		return err
	}
	begun, accepted := time.Now(), false
	err = c.await(ctx, c.pace.change, func() error {
		// It asks without looking first, since a stale look would skip the change.
		var err error
		if !accepted {
			err = r.setProtection(ctx, instance, on)
			accepted = err == nil
		}
		shown := false
		if accepted {
			shown, err = r.protectionIs(ctx, instance, on)
		}
		switch {
		case shown, err != nil && !on && c.gone(ctx, r, instance):
			return nil
		case errors.Is(err, cloud.ErrNotFound) && time.Since(begun) < c.pace.change/4:
			return notYet(err.Error())
		case err != nil:
			return err
		}
		return notYet("EC2 does not show the change")
	})
	if on {
		return doing(err, "protecting %s from termination and stop", instance)
	}
	return doing(err, "lifting the protection of %s", instance)
}

func (c *Client) findInstance(ctx context.Context, r *region, id string) (types.Instance, error) {
	return find(ctx, c, id, func() (types.Instance, error) { return r.instance(ctx, id) })
}

// gone is false when EC2 cannot be asked.
func (c *Client) gone(ctx context.Context, r *region, instance string) bool {
	found, err := c.findInstance(ctx, r, instance)
	return errors.Is(err, cloud.ErrNotFound) || err == nil && ending(found)
}

func (r *region) setProtection(ctx context.Context, instance string, on bool) error {
	value := &types.AttributeBooleanValue{Value: &on}
	// EC2 takes one attribute a call.
	for _, change := range []*ec2.ModifyInstanceAttributeInput{
		{InstanceId: &instance, DisableApiTermination: value},
		{InstanceId: &instance, DisableApiStop: value},
	} {
		if _, err := r.ec2.ModifyInstanceAttribute(ctx, change); hasCode(err, instanceNotFound) {
			return r.lacks("instance " + instance)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *region) protectionIs(ctx context.Context, instance string, on bool) (bool, error) {
	for _, name := range []types.InstanceAttributeName{types.InstanceAttributeNameDisableApiTermination,
		types.InstanceAttributeNameDisableApiStop} {
		out, err := r.ec2.DescribeInstanceAttribute(ctx,
			&ec2.DescribeInstanceAttributeInput{InstanceId: &instance, Attribute: name})
		if hasCode(err, instanceNotFound) {
			return false, r.lacks("instance " + instance)
		} else if err != nil {
			return false, err
		}
		value := out.DisableApiTermination
		if name == types.InstanceAttributeNameDisableApiStop {
			value = out.DisableApiStop
		}
		if (value != nil && aws.ToBool(value.Value)) != on {
			return false, nil
		}
	}
	return true, nil
}

func (r *region) instance(ctx context.Context, id string) (types.Instance, error) {
	all, err := r.instances(ctx, []string{id})
	found, ok := all[id]
	if err == nil && !ok {
		err = r.lacks("instance " + id)
	}
	return found, err
}

// instances leaves out those that EC2 does not know.
// It asks by filter, since one unknown ID would fail a request by ID.
func (r *region) instances(ctx context.Context, ids []string) (map[string]types.Instance, error) {
	found := map[string]types.Instance{}
	pages := ec2.NewDescribeInstancesPaginator(r.ec2, &ec2.DescribeInstancesInput{
		Filters: []types.Filter{{Name: aws.String("instance-id"), Values: ids}},
	})
	for len(ids) > 0 && pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, reservation := range page.Reservations {
			for _, instance := range reservation.Instances {
				found[aws.ToString(instance.InstanceId)] = instance
			}
		}
	}
	return found, nil
}

func stateOf(instance types.Instance) types.InstanceStateName {
	if instance.State == nil {
		return ""
	}
	return instance.State.Name
}

func ending(instance types.Instance) bool {
	return stateOf(instance) == types.InstanceStateNameShuttingDown ||
		stateOf(instance) == types.InstanceStateNameTerminated
}
