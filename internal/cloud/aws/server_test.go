package aws

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	groupARN       = "arn:aws:autoscaling:eu-west-1:123456789012:autoScalingGroup:0a1b:autoScalingGroupName/etcd-a"
	targetGroupARN = "arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/etcd/0a1b"
)

// testPace lets no wait run out, however slow the machine. A test shortens the one that it is about.
var testPace = pace{
	dial: time.Minute, call: time.Minute, credentials: time.Minute, throttled: time.Minute, outage: time.Minute,
	poll: 2 * time.Millisecond, doubt: time.Minute, change: time.Minute, volume: time.Minute, automation: time.Minute,
}

// server answers each action from a script, whose last answer it repeats.
type server struct {
	*httptest.Server
	mu      sync.Mutex
	scripts map[string][]string
	// requests have their Authorization header as a further field.
	requests []url.Values
}

// refusal is an answer that is an error.
func refusal(code, message string) string { return "!" + code + " " + message }

func newServer(t *testing.T) (*server, *Client) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(dir, "credentials"))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	s := &server{scripts: map[string][]string{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s, newClient(Config{Region: "eu-west-1", Endpoint: s.URL})
}

func newClient(config Config) *Client {
	c := New(config)
	c.pace = testPace
	return c
}

func (s *server) on(action string, answers ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[action] = answers
}

func (s *server) asked(action string) (requests []url.Values) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.requests {
		if request.Get("Action") == action {
			requests = append(requests, request)
		}
	}
	return requests
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	action := r.FormValue("Action")
	r.Form.Set("Authorization", r.Header.Get("Authorization"))
	s.requests = append(s.requests, r.Form)
	answer := refusal("InvalidAction", action)
	if script := s.scripts[action]; len(script) > 0 {
		answer, s.scripts[action] = script[0], script[min(1, len(script)-1):]
	}
	ec2 := strings.Contains(r.Header.Get("Authorization"), "/ec2/")
	if failure, refused := strings.CutPrefix(answer, "!"); refused {
		code, message, _ := strings.Cut(failure, " ")
		w.WriteHeader(cmp.Or(map[string]int{"InternalError": 500, "RequestLimitExceeded": 503}[code], 400))
		answer = tag("Error", tag("Code", code), tag("Message", message))
		action = "Error"
		if ec2 {
			action, answer = "", tag("Errors", answer)
		}
	} else if !ec2 {
		answer = tag(action+"Result", answer)
	}
	_, _ = fmt.Fprint(w, tag(action+"Response", answer))
}

func tag(name string, content ...string) string {
	return "<" + name + ">" + strings.Join(content, "") + "</" + name + ">"
}

// list is one of Auto Scaling or of the load balancers, and set one of EC2.
func list(name string, members ...string) string { return wrapEach(name, "member", members) }
func set(name string, items ...string) string    { return wrapEach(name, "item", items) }

func wrapEach(name, element string, contents []string) string {
	var all string
	for _, content := range contents {
		all += tag(element, content)
	}
	return tag(name, all)
}

func reservations(instances ...string) string {
	return set("reservationSet", set("instancesSet", instances...))
}

func machine(id, state string, more ...string) string {
	return tag("instanceId", id) + tag("instanceState", tag("name", state)) + tag("placement", tag("availabilityZone", "eu-west-1a")) + strings.Join(more, "")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

// wantRequests requires that many requests, the last of which has the fields, each written as name=value.
func (s *server) wantRequests(t *testing.T, action string, count int, fields ...string) {
	t.Helper()
	requests := s.asked(action)
	if len(requests) != count {
		t.Fatalf("%s was asked %d times, want %d", action, len(requests), count)
	}
	for _, field := range fields {
		if name, value, _ := strings.Cut(field, "="); requests[count-1].Get(name) != value {
			t.Fatalf("%s was asked with %v, want %s", action, requests[count-1], field)
		}
	}
}
