package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

// caller surrounds every call of the SDK. It bounds the call, outlasts throttling, and marks what may pass.
type caller struct {
	pace        pace
	credentials aws.CredentialsProvider
	signedIn    atomic.Bool
	// outages lets a refresh pay once for a dead endpoint, not once for each thing that it looks up.
	outages memo[string, outage]
}

type outage struct {
	err   error
	until time.Time
}

func (c *caller) install(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Patience", c.call), middleware.After)
}

func (c *caller) call(
	ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
) (out middleware.InitializeOutput, metadata middleware.Metadata, err error) {
	service, begun := awsmiddleware.GetServiceID(ctx), time.Now()
	if last, _ := c.outages.get(service); begun.Before(last.until) {
		return out, metadata, last.err
	}
	poll := wait.Poll{Every: c.pace.poll / 2, Growth: 2, Longest: 4 * c.pace.poll, Jitter: 0.5}
	if err = c.signIn(ctx); err == nil {
		err = poll.Until(ctx, func() error {
			bounded, cancel := context.WithTimeout(ctx, c.pace.call)
			defer cancel()
			out, metadata, err = next.HandleInitialize(bounded, in)
			if throttled(err) && time.Since(begun) <= c.pace.throttled {
				return wait.NotYet(err)
			}
			return explain(ctx, err)
		})
	}
	unanswered := err != nil && codeOf(err) == "" && ctx.Err() == nil
	if unanswered && time.Since(begun) >= c.pace.dial {
		c.outages.set(service, outage{err, time.Now().Add(c.pace.outage)})
	}
	return out, metadata, err
}

func (c *caller) signIn(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, c.pace.credentials)
	defer cancel()
	_, err := c.credentials.Retrieve(bounded)
	switch {
	case err == nil:
		c.signedIn.Store(true)
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case c.signedIn.Load():
		return explain(ctx, fmt.Errorf("renewing the AWS credentials: %w", err))
	}
	return fmt.Errorf("no usable AWS credentials. Set them as for the AWS CLI, or in the provider's aws block: %w", err)
}

func explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	unanswered := unsent || errors.Is(err, context.DeadlineExceeded)
	retryable := retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
	if unanswered || retryable || hasCode(err, "ResourceContention", "ScalingActivityInProgress") {
		return marked{err, cluster.ErrTransient}
	}
	return err
}

func throttled(err error) bool {
	return err != nil && retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}

// marked gives an error a kind without adding to its text.
type marked struct{ cause, kind error }

func (m marked) Error() string   { return m.cause.Error() }
func (m marked) Unwrap() []error { return []error{m.cause, m.kind} }

func (r *region) lacks(what string) error {
	return marked{fmt.Errorf("AWS knows no %s in %s, in the account of these credentials", what, r.name), cloud.ErrNotFound}
}

// codeOf is empty unless AWS itself answered with the error.
func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

func hasCode(err error, codes ...string) bool { return slices.Contains(codes, codeOf(err)) }

func denied(err error) bool {
	return strings.HasPrefix(codeOf(err), "AccessDenied") || hasCode(err, "UnauthorizedOperation")
}
