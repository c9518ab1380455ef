package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/survey"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

const (
	endpointLook = 500 * time.Millisecond
	// steadyAfter is the least time in which an endpoint that spreads its connections is seen to.
	steadyAfter = 5 * time.Second
	// courtesyPatience bounds the wait for an endpoint that is taken to know some of the voters that stay.
	courtesyPatience = 2 * time.Minute
)

// awaitEndpoint waits until the stable endpoint leads to enough of the voters that stay, and then for the delay.
func (r *run) awaitEndpoint(ctx context.Context, s step.AwaitEndpoint) error {
	if deadline, bounded := ctx.Deadline(); bounded && time.Until(deadline) < s.Delay {
		return errors.New("the apply would reach its timeout first, so the old members were kept. " +
			"Raise the cluster's timeouts, or lower stable_endpoint_delay")
	}
	seen := &endpointAnswers{
		AwaitEndpoint: s, address: r.observed.Roster.Settings.StableEndpoint,
		last: map[cluster.Endpoint]cluster.ID{}, changed: r.Clock.Now(),
	}
	routes := r.routesTo(seen.address)
	poll := r.poll(endpointLook, courtesyPatience+s.Delay)
	if s.Required {
		poll.Patience, poll.Reserve = trafficPatience+s.Delay, survey.ProbeTimeout+time.Second
	}
	err := poll.Until(ctx, func() error {
		answers := lists.InParallel(routes, func(at cluster.Endpoint) routeAnswer { return r.follow(ctx, at) })
		seen.note(answers, r.Clock.Now())
		if seen.reachesEnough() || seen.isSteady(r.Clock.Now()) {
			return nil
		}
		return wait.NotYet(seen.shortfall())
	})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && s.Required:
		return fmt.Errorf("%w, so the old members were kept. "+
			"Point it at the new hosts from resources that the cluster names in depends_on, and apply again", err)
	case !seen.reachesEnough():
		r.Progress(fmt.Sprintf("%s, and the apply goes on", seen.shortfall()))
	default:
		if err := r.letClientsFollow(ctx, s.Delay); err != nil {
			return err
		}
	}
	r.memory.EndpointAwaitedFor = len(s.Targets)
	return nil
}

// letClientsFollow waits for what cannot be observed: the DNS answers that clients have cached.
func (r *run) letClientsFollow(ctx context.Context, delay time.Duration) error {
	until := r.Clock.Now().Add(delay)
	return r.poll(endpointLook, 0).Until(ctx, func() error {
		if !r.Clock.Now().Before(until) {
			return nil
		}
		return wait.NotYet(fmt.Errorf("clients get %s to follow stable_endpoint", words.Duration(delay)))
	})
}

// routesTo goes from here and from each member's host. Some may be unable to reach a load balancer,
// and one that hashes by source gives each the same member every time.
func (r *run) routesTo(address string) []cluster.Endpoint {
	routes := []cluster.Endpoint{{Address: address}}
	for _, status := range r.observed.Hosts {
		if status.AnswersAs != 0 && status.Reachable() {
			routes = append(routes, cluster.Endpoint{Address: address, Via: status.Host})
		}
	}
	return routes
}

// routeAnswer is the member of this cluster to which one connection led, or why it led to none.
type routeAnswer struct {
	route  cluster.Endpoint
	member cluster.ID
	err    error
}

func (r *run) follow(ctx context.Context, route cluster.Endpoint) routeAnswer {
	ctx, cancel := context.WithTimeout(ctx, survey.ProbeTimeout)
	defer cancel()
	clusterID, member, err := r.Etcd.Identify(ctx, route)
	if err == nil && clusterID != r.observed.ClusterID {
		err = errors.New("it leads to another cluster")
	}
	return routeAnswer{route: route, member: member, err: err}
}

// endpointAnswers is what one wait has seen of the stable endpoint.
type endpointAnswers struct {
	step.AwaitEndpoint
	address string
	// reached names the targets that have answered.
	reached []string
	// last holds the latest member on each route.
	last map[cluster.Endpoint]cluster.ID
	// changed is when a target first answered, or a route last switched to a member that does not stay.
	changed time.Time
	// miss says where else the endpoint leads.
	miss string
}

func (e *endpointAnswers) note(answers []routeAnswer, now time.Time) {
	for _, answer := range answers {
		if answer.err != nil {
			if len(e.last) == 0 { // a route that works says more than one that does not
				e.miss = answer.err.Error()
			}
			continue
		}
		before, answeredBefore := e.last[answer.route]
		e.last[answer.route] = answer.member
		switch target := lists.Find(e.Targets, func(t step.Target) bool { return t.Member == answer.member }); {
		case target == nil:
			e.miss = fmt.Sprintf("it leads to member %s", answer.member)
			if answeredBefore && before != answer.member {
				e.changed = now
			}
		case !slices.Contains(e.reached, target.Name):
			e.reached, e.changed = append(e.reached, target.Name), now
		}
	}
}

// reachesEnough reports more than half of the targets.
func (e *endpointAnswers) reachesEnough() bool { return 2*len(e.reached) > len(e.Targets) }

// isSteady reports an endpoint that will show no more: a name with one address, or a load balancer that sticks to one
// member or hashes by source. It has not changed for the whole delay, so clients have had their time.
// One that still spreads connections over old members is not steady: it would show new ones too, if it had them.
func (e *endpointAnswers) isSteady(now time.Time) bool {
	mayLeadNowhere := e.Required && len(e.reached) == 0
	return !mayLeadNowhere && now.Sub(e.changed) >= max(e.Delay, steadyAfter)
}

func (e *endpointAnswers) shortfall() error {
	if len(e.reached) == 0 {
		return fmt.Errorf("%s reaches none of the members that stay (%s)", e.address, e.miss)
	}
	return fmt.Errorf("%s reaches only %s of the %d members that stay",
		e.address, words.Quoted(slices.Sorted(slices.Values(e.reached))), len(e.Targets))
}
