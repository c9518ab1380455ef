package ops

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/admin"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/textfile"
)

// EndpointSettings lead to a cluster by its client URLs. What is not given comes from etcdctl's environment variables.
type EndpointSettings struct {
	Endpoints []string
	// EndpointsGiven tells an empty list from none.
	EndpointsGiven bool
	// CACert, Cert and Key are PEM, or the path of a file.
	CACert, Cert, Key          *string
	SkipVerify                 *bool
	Username                   *string
	Password, PreviousPassword string
}

// ErrNoEndpoints means that neither the settings nor the environment name a cluster.
var ErrNoEndpoints = errors.New("no cluster is given. Set cluster to the ref of an etcd_cluster, " +
	"or give the provider endpoints, in its block or in ETCDCTL_ENDPOINTS")

// Resolve reads the files and the environment. It contacts nothing.
func (s EndpointSettings) Resolve(getenv func(string) string) (e admin.Endpoints, err error) {
	texts := s.Endpoints
	if !s.EndpointsGiven {
		if texts = strings.Fields(getenv("ETCDCTL_ENDPOINTS")); len(texts) == 0 {
			return e, ErrNoEndpoints
		}
	}
	config, secure, err := s.tls(getenv)
	if err != nil {
		return e, err
	}
	if e.Addresses, secure, err = admin.ParseEndpoints(texts, secure); err != nil {
		return e, err
	}
	e.Identity, err = s.identity(getenv)
	if secure {
		if e.TLS = config; len(config.Certificates) > 0 {
			e.Identity.CommonName = config.Certificates[0].Leaf.Subject.CommonName
		}
	}
	return e, err
}

// Login is the username and password alone. It is zero unless both are given.
func (s EndpointSettings) Login(getenv func(string) string) cluster.Login {
	identity, err := s.identity(getenv)
	if err != nil {
		return cluster.Login{}
	}
	return cluster.Login{User: identity.Username, Password: identity.Password}
}

func (s EndpointSettings) identity(getenv func(string) string) (admin.Identity, error) {
	name, password := cmp.Or(getenv("ETCDCTL_USER"), getenv("ETCDCTL_USERNAME")), getenv("ETCDCTL_PASSWORD")
	if password == "" { // as in etcdctl, a name may hold a colon only if the password is given apart
		name, password, _ = strings.Cut(name, ":")
	}
	identity := admin.Identity{Username: name, Password: password, PreviousPassword: s.PreviousPassword}
	if s.Username != nil && *s.Username != name {
		identity.Username, identity.Password = *s.Username, getenv("ETCDCTL_PASSWORD")
	}
	identity.Password = cmp.Or(s.Password, identity.Password)
	switch {
	case identity.Username != "" && identity.Password == "":
		return identity, errors.New("a username is given, but no password. " +
			"For a login by certificate, leave out the username")
	case identity.Username == "" && identity.Password != "":
		return identity, errors.New("a password is given, but no username")
	case strings.Contains(identity.Username, ":") && s.Username == nil:
		// Errors quote the name, and this one most likely holds a password.
		return identity, errors.New("ETCDCTL_USER holds a colon, and ETCDCTL_PASSWORD is set too. " +
			"Give the password in one of them, or the name as username")
	}
	return identity, nil
}

func (s EndpointSettings) tls(getenv func(string) string) (config *tls.Config, given bool, err error) {
	ca, caErr := pemOrFile(s.CACert, "ca_cert", "ETCDCTL_CACERT", getenv)
	cert, certErr := pemOrFile(s.Cert, "cert", "ETCDCTL_CERT", getenv)
	key, keyErr := pemOrFile(s.Key, "key", "ETCDCTL_KEY", getenv)
	if err := cmp.Or(caErr, certErr, keyErr); err != nil {
		return nil, false, err
	}
	config = &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: s.SkipVerify != nil && *s.SkipVerify}
	if text := getenv("ETCDCTL_INSECURE_SKIP_TLS_VERIFY"); text != "" && s.SkipVerify == nil {
		if config.InsecureSkipVerify, err = strconv.ParseBool(text); err != nil {
			return nil, false, fmt.Errorf("ETCDCTL_INSECURE_SKIP_TLS_VERIFY is %q, and not true or false", text)
		}
	}
	if ca != "" {
		if config.RootCAs, err = pki.ReadRoots(ca); err != nil {
			return nil, false, err
		}
	}
	if (cert == "") != (key == "") {
		return nil, false, errors.New("cert and key go together (or ETCDCTL_CERT and ETCDCTL_KEY), " +
			"and only one is given")
	} else if cert != "" {
		login, err := pki.ReadLogin(cert, key, time.Now())
		if err != nil {
			return nil, false, err
		}
		config.Certificates = []tls.Certificate{login}
	}
	return config, ca != "" || cert != "" || config.InsecureSkipVerify, nil
}

// pemOrFile quotes no text that might be a key in some other form.
func pemOrFile(setting *string, name, variable string, getenv func(string) string) (string, error) {
	text := getenv(variable)
	if setting != nil {
		text = *setting
	} else {
		name = variable
	}
	if text = strings.TrimSpace(text); text == "" || strings.Contains(text, "-----") {
		return text, nil
	}
	file, err := machine.ExpandHome(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	content, err := textfile.Read(file, textfile.UsualLimit)
	if failure, is := errors.AsType[*fs.PathError](err); is && !strings.Contains(text, ".") && len(text) >= 64 {
		return "", fmt.Errorf("%s is neither PEM nor a file that can be read (%w). "+
			"If it is base64, unwrap it with base64decode()", name, failure.Err)
	} else if err != nil {
		return "", fmt.Errorf("%s is neither PEM nor a file that can be read: %w", name, err)
	}
	if content == "" {
		return "", fmt.Errorf("%s: the file %s is empty", name, file)
	}
	if !strings.Contains(content, "-----") {
		return "", fmt.Errorf("%s: the file %s holds no PEM. If it is DER or PKCS#12, convert it with openssl",
			name, file)
	}
	return content, nil
}
