package release

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"

	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

const (
	maxAttempts  = 4
	maxRedirects = 10
	checkTimeout = 10 * time.Second
)

var (
	errStalled          = errors.New("the server stopped sending data")
	errRedirectLoop     = errors.New("too many redirects")
	errInsecureRedirect = errors.New("refusing a redirect from https to http")
)

type webMirror struct {
	base       url.URL
	stall      time.Duration // the longest silence before an attempt is given up
	firstRetry time.Duration
}

// The default transport honours HTTPS_PROXY and NO_PROXY.
var client = &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
	// Referer would carry a token in the mirror's query to another server.
	next.Header.Del("Referer")
	if len(via) >= maxRedirects {
		return errRedirectLoop
	}
	if via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errInsecureRedirect
	}
	return nil
}}

func newWebMirror(text string) (mirror, error) {
	// Neither the text nor the parser's error may be shown. A stray @ means that
	// a slash in a password has pushed part of it into the host or path.
	u, err := url.Parse(text)
	hasHost := err == nil && u.Hostname() != ""
	if !hasHost || u.Fragment != "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, errors.New("the release mirror is not a valid URL; " +
			"write it as https://[user:password@]host/path, and percent-encode any of @ / ? # % within those parts")
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), strings.TrimRight(u.RawPath, "/")
	return webMirror{base: *u, stall: 30 * time.Second, firstRetry: 200 * time.Millisecond}, nil
}

func (w webMirror) String() string {
	return w.base.Scheme + "://" + w.base.Host + w.base.EscapedPath()
}

// identity leaves out the password alone, so that changing it keeps the cache.
func (w webMirror) identity() string { return w.base.Redacted() }

func (w webMirror) read(ctx context.Context, tag, name string, consume func(io.Reader) error) error {
	poll := wait.Poll{
		Every: w.firstRetry, Growth: 3, Longest: time.Minute, Jitter: 0.5, Looks: maxAttempts,
		Interrupted: func(error) error { return context.Cause(ctx) },
	}
	return poll.Until(ctx, func() error { return w.attempt(ctx, w.base.JoinPath(tag, name), consume) })
}

func (w webMirror) attempt(ctx context.Context, u *url.URL, consume func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(w.stall, func() { cancel(fmt.Errorf("%w for %s", errStalled, w.stall)) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return classify(ctx, err)
	}
	// Some servers label a .tar.gz as gzip-encoded; decoding it would change its hash.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := client.Do(request)
	if err != nil {
		return classify(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	if err := statusError(response.StatusCode); err != nil {
		return err
	}
	body := progress.Copy(ctx, "downloading "+path.Base(u.Path), response.ContentLength, response.Body)
	return classify(ctx, consume(readerFunc(func(p []byte) (int, error) {
		watchdog.Reset(w.stall)
		return body.Read(p)
	})))
}

// classify strips the URL from an error and marks what a retry may cure.
func classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); cause != nil {
		return wait.NotYet(cause)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	_, localDisk := errors.AsType[*fs.PathError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	badRedirect := errors.Is(err, errRedirectLoop) || errors.Is(err, errInsecureRedirect)
	refused := untrusted || badRedirect || errors.Is(err, errTooLarge)
	if localDisk || refused {
		return err
	}
	return wait.NotYet(err)
}

func statusError(code int) error {
	answer := fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusOK:
		return nil
	case code == http.StatusNotFound, code == http.StatusGone:
		return errAbsent
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%w. Check the credentials in the mirror's URL", answer)
	case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests, code >= http.StatusInternalServerError:
		return wait.NotYet(answer)
	default:
		return answer
	}
}
