package cluster

import (
	"net/netip"
	"time"
)

const (
	// nameDelay covers the usual TTL of a DNS record that is meant to change.
	nameDelay = time.Minute
	// addressDelay covers the health checks of a second load balancer, which the provider does not get to see.
	addressDelay = 10 * time.Second
)

// EndpointDelay is how long clients may still be sent to old members only, once the stable endpoint reaches new ones.
func (s Settings) EndpointDelay() time.Duration {
	_, notAnAddress := netip.ParseAddrPort(s.StableEndpoint)
	switch {
	case s.StableEndpointDelay > 0:
		return s.StableEndpointDelay
	case len(s.TargetGroups) > 0: // the load balancer itself says when it has let a member go
		return 0
	case notAnAddress != nil:
		return nameDelay
	}
	return addressDelay
}
