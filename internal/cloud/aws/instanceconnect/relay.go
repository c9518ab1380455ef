// Package instanceconnect reaches private instances through an EC2 Instance Connect Endpoint,
// and has them accept a short-lived SSH key. The agent does not link it.
package instanceconnect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2instanceconnect"
	"github.com/aws/smithy-go"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/account"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/ec2calls"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
)

// The limits of an endpoint.
const (
	maxTunnels    = 20
	longestTunnel = time.Hour
)

// Config says which endpoint to use, and how.
type Config struct {
	// EndpointID defaults to the endpoint in each instance's VPC.
	EndpointID string
	// TunnelDuration is how long each tunnel may last. It defaults to the longest that AWS allows.
	TunnelDuration time.Duration
}

// CheckEndpointID refuses any other text.
func CheckEndpointID(text string) error {
	if !endpointID.MatchString(text) {
		return fmt.Errorf("%q is not the ID of an EC2 Instance Connect Endpoint, such as eice-0123456789abcdef0", text)
	}
	return nil
}

// CheckTunnelDuration refuses what AWS would, and what is too short to get any work done.
func CheckTunnelDuration(length time.Duration) error {
	if length < time.Minute || length > longestTunnel {
		return fmt.Errorf("a tunnel lasts from 1m to 1h, not %s", length)
	}
	return nil
}

// Relay implements machine.Relay. It is safe for concurrent use.
type Relay struct {
	account account.Config
	config  Config

	mu        sync.Mutex
	connected *services

	// instances holds an instance by its ID, and endpoints an endpoint by its VPC.
	instances, endpoints sync.Map
}

var _ machine.Relay = (*Relay)(nil)

type services struct {
	region      string
	credentials aws.CredentialsProvider
	ec2         *ec2calls.Client
	keys        *ec2instanceconnect.Client
	tunnels     *http.Client
}

// New reads no configuration and no credential: the first call does.
func New(account account.Config, config Config) *Relay {
	config.TunnelDuration = cmp.Or(config.TunnelDuration, longestTunnel)
	return &Relay{account: account, config: config}
}

func (r *Relay) connect(ctx context.Context) (*services, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.connected != nil {
		return r.connected, nil
	}
	shared, err := r.account.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if shared.Region == "" {
		return nil, unusablef("no AWS region is set. Give region in the provider's aws block, or set AWS_REGION")
	}
	// The SDK's transport knows of HTTPS_PROXY and AWS_CA_BUNDLE.
	client, ok := shared.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		client = awshttp.NewBuildableClient()
	}
	r.connected = &services{
		region: shared.Region, credentials: shared.Credentials,
		ec2: ec2calls.New(shared, func(o *ec2.Options) { o.BaseEndpoint = r.account.EndpointOr(o.BaseEndpoint) }),
		keys: ec2instanceconnect.NewFromConfig(shared, func(o *ec2instanceconnect.Options) {
			o.BaseEndpoint = r.account.EndpointOr(o.BaseEndpoint)
		}),
		tunnels: &http.Client{Transport: client.GetTransport()},
	}
	return r.connected, nil
}

// MaxTunnels implements machine.Relay.
func (r *Relay) MaxTunnels() int { return maxTunnels }

// Authorize implements machine.Relay. The instance accepts the key for 60 seconds.
func (r *Relay) Authorize(ctx context.Context, to machine.Destination, publicKey string) error {
	s, target, err := r.findInstance(ctx, to)
	if err != nil {
		return err
	}
	sent, err := s.keys.SendSSHPublicKey(ctx, &ec2instanceconnect.SendSSHPublicKeyInput{
		InstanceId: &target.id, InstanceOSUser: &to.User, SSHPublicKey: &publicKey,
	})
	if err == nil && !sent.Success {
		err = errors.New("AWS reports no success")
	}
	if err != nil {
		return failure("sending a key to "+target.id, err)
	}
	return nil
}

func unusablef(format string, args ...any) error {
	return fmt.Errorf("%w: %w", machine.ErrRelayUnusable, fmt.Errorf(format, args...))
}

// failure marks a call that AWS will refuse however often it is made.
func failure(doing string, err error) error {
	lasting := []string{"UnauthorizedOperation", "AccessDeniedException", "AuthException", "InvalidArgsException"}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && slices.Contains(lasting, refusal.ErrorCode()) {
		return unusablef("%s: %w", doing, err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}
