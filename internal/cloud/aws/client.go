// Package aws owns the calls to EC2, Auto Scaling and Elastic Load Balancing.
//
// All three are eventually consistent. So every change is a loop that looks, asks, and looks again until
// the change shows, and a thing counts as missing only once it has been missing for a moment.
package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/account"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/ec2calls"
)

// Config says how to reach AWS.
type Config = account.Config

// Client is safe for concurrent use.
type Client struct {
	config Config
	pace   pace

	connecting sync.Mutex
	regions    map[string]*region

	// homes has the region of each instance that a group showed, and of the volumes attached to those.
	homes memo[string, string]
	// missing has what stayed unknown to AWS for long enough to be believed.
	missing    memo[string, bool]
	templates  memo[templateKey, template]
	automation memo[string, automation]
	byInstance memo[string, bool]
	// networks has the address ranges of sets of subnets, which never change.
	networks memo[string, []string]
	// handedOver has the instances that only other hooks than ours can still be holding back.
	handedOver memo[string, bool]
}

// region holds the services of one region.
type region struct {
	name    string
	ec2     *ec2calls.Client
	scaling *autoscaling.Client
	elb     *elb.Client
}

// New reads no configuration and no credential: the first call does.
func New(config Config) *Client {
	return &Client{config: config, pace: usualPace, regions: map[string]*region{}}
}

// in connects to a region, or to the configured one if name is empty.
func (c *Client) in(ctx context.Context, name string) (*region, error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if r := c.regions[name]; r != nil {
		return r, nil
	}
	config := c.config
	config.Region = cmp.Or(name, config.Region)
	shared, err := config.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if shared.Region == "" {
		return nil, errors.New("no AWS region is set. Give region in the provider's aws block, or set AWS_REGION")
	}
	if c.regions[shared.Region] == nil {
		c.regions[shared.Region] = c.connect(shared)
	}
	c.regions[name] = c.regions[shared.Region]
	return c.regions[name], nil
}

func (c *Client) connect(shared aws.Config) *region {
	client, ok := shared.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		client = awshttp.NewBuildableClient()
	}
	shared.HTTPClient = client.WithDialerOptions(func(d *net.Dialer) { d.Timeout = c.pace.dial })
	shared.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.RateLimiter, o.Backoff = ratelimit.None, retry.NewExponentialJitterBackoff(c.pace.poll)
		})
	}
	calls := &caller{pace: c.pace, credentials: shared.Credentials}
	shared.APIOptions = append(slices.Clip(shared.APIOptions), calls.install)
	return &region{
		name: shared.Region,
		ec2:  ec2calls.New(shared, func(o *ec2.Options) { o.BaseEndpoint = c.config.EndpointOr(o.BaseEndpoint) }),
		scaling: autoscaling.NewFromConfig(shared, func(o *autoscaling.Options) {
			o.BaseEndpoint = c.config.EndpointOr(o.BaseEndpoint)
		}),
		elb: elb.NewFromConfig(shared, func(o *elb.Options) { o.BaseEndpoint = c.config.EndpointOr(o.BaseEndpoint) }),
	}
}

// homeOf connects to the region of an instance or a volume.
func (c *Client) homeOf(ctx context.Context, id string) (*region, error) {
	name, _ := c.homes.get(id)
	return c.in(ctx, name)
}

// GroupName gives the name in an Auto Scaling group's ARN, and refuses any other text.
func GroupName(text string) (string, error) {
	resource := regionalResource(text, "autoscaling")
	_, name, _ := strings.Cut(resource, ":autoScalingGroupName/")
	if !strings.HasPrefix(resource, "autoScalingGroup:") || name == "" {
		return "", fmt.Errorf("%q is not the ARN of an Auto Scaling group. "+
			"Give the arn of the aws_autoscaling_group, not its name or id", text)
	}
	return name, nil
}

// CheckTargetGroupARN refuses any other text.
func CheckTargetGroupARN(text string) error {
	if !strings.HasPrefix(regionalResource(text, "elasticloadbalancing"), "targetgroup/") {
		return fmt.Errorf("%q is not the ARN of a target group. Give the arn of the aws_lb_target_group", text)
	}
	return nil
}

// regionalResource is the last part of an ARN that names this service and a region. It is empty for any other text.
func regionalResource(text, service string) string {
	if parsed, err := arn.Parse(text); err == nil && parsed.Service == service && parsed.Region != "" {
		return parsed.Resource
	}
	return ""
}

// regionIn connects to the region in an ARN that has been checked.
func (c *Client) regionIn(ctx context.Context, text string) (*region, error) {
	parsed, err := arn.Parse(text)
	if err != nil {
		return nil, err
	}
	return c.in(ctx, parsed.Region)
}

// pace holds every bound on waiting.
type pace struct {
	dial, call, credentials time.Duration
	// throttled is how long a call is repeated while AWS throttles it.
	throttled time.Duration
	// outage is how long a slow failure to reach a service stands for later calls too.
	outage time.Duration
	// poll is the longest pause between two looks.
	poll time.Duration
	// doubt is how long a reading may be stale before it is believed.
	doubt time.Duration
	// change is how long a change may take to show, and volume how long one to an attachment may.
	change, volume time.Duration
	// automation is how long a group's refreshes, policies, schedules and hooks are remembered.
	automation time.Duration
}

var usualPace = pace{
	dial: 3 * time.Second, call: 12 * time.Second, credentials: 20 * time.Second, throttled: time.Minute,
	outage: 5 * time.Second,
	poll:   2 * time.Second, doubt: 4 * time.Second, change: 2 * time.Minute, volume: 10 * time.Minute,
	automation: time.Minute,
}
