package vault

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

const (
	requestTimeout = 15 * time.Second
	maxReplySize   = 1 << 20
)

// retries outlast a change of Vault's active node, or a moment's rate limit.
var retries = wait.Poll{Every: 250 * time.Millisecond, Growth: 2, Longest: time.Second, Looks: 4, Patience: 5 * time.Second}

// Signer implements pki.Signer.
type Signer struct {
	Config Config
	Role   Role
}

func (s Signer) String() string { return "Vault (" + s.Role.path() + ")" }

// Key is zero, because Vault is a CA in its own right.
func (Signer) Key(context.Context) (pki.SignerKey, error) { return pki.SignerKey{}, nil }

type signRequest struct {
	CSR        string `json:"csr"`
	CommonName string `json:"common_name,omitempty"`
	DNSNames   string `json:"alt_names,omitempty"`
	Addresses  string `json:"ip_sans,omitempty"`
	// TTL is used in place of not_after, which would get around the role's max_ttl.
	TTL               string `json:"ttl"`
	ExcludeCommonName bool   `json:"exclude_cn_from_sans"`
}

type signReply struct {
	Errors []string `json:"errors"`
	Data   struct {
		Certificate string   `json:"certificate"`
		IssuingCA   string   `json:"issuing_ca"`
		Chain       []string `json:"ca_chain"`
	} `json:"data"`
}

// Sign gives the names beside the signing request, since a role may read them from either.
func (s Signer) Sign(ctx context.Context, order pki.Order) ([]*x509.Certificate, error) {
	config, err := s.Config.completed()
	if err != nil {
		return nil, err
	}
	client, err := config.client()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(signRequest{
		CSR:        string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: order.Request})),
		CommonName: order.Template.Subject.CommonName, ExcludeCommonName: true,
		DNSNames:  strings.Join(order.Template.DNSNames, ","),
		Addresses: strings.Join(lists.Map(order.Template.IPAddresses, net.IP.String), ","),
		TTL:       fmt.Sprintf("%ds", secondsToLive(order)),
	})
	if err != nil {
		return nil, err
	}
	var reply signReply
	err = retries.Until(ctx, func() (err error) {
		reply, err = s.post(ctx, client, config, body)
		return err
	})
	if err != nil {
		return nil, err
	}
	return reply.certificates()
}

// secondsToLive stays short of the CA's end. Vault adds it to its own clock, and refuses to sign beyond that end.
func secondsToLive(order pki.Order) int64 {
	left := time.Until(order.Template.NotAfter)
	if order.Issuer != nil {
		left = min(left, time.Until(order.Issuer.NotAfter)-pki.LifetimeAllowance/2)
	}
	return max(int64(left.Round(time.Second).Seconds()), 1)
}

func (s Signer) post(ctx context.Context, client *http.Client, config Config, body []byte) (reply signReply, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.Role.url(config.Address), bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Vault-Request", "true") // an agent may demand it
	for name, value := range map[string]string{"X-Vault-Token": config.Token, "X-Vault-Namespace": config.Namespace} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := client.Do(request)
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return reply, fmt.Errorf("%w. For a private CA, set VAULT_CACERT, or ca_cert_pem in the provider's vault block", err)
	} else if err != nil {
		return reply, wait.NotYet(fmt.Errorf("it does not answer: %w", err))
	}
	defer func() { _ = response.Body.Close() }()
	if json.NewDecoder(io.LimitReader(response.Body, maxReplySize)).Decode(&reply) != nil {
		reply.Errors = []string{"the answer is not Vault's, so check the address and whether it takes https"}
	} else if response.StatusCode == http.StatusOK {
		return reply, nil
	}
	return reply, s.explain(config, response.StatusCode, strings.Join(strings.Fields(strings.Join(reply.Errors, "; ")), " "))
}

// explain adds the way out to what Vault said.
func (s Signer) explain(config Config, status int, said string) error {
	said = strings.TrimRight(strings.TrimPrefix(said, "1 error occurred: * "), ". ")
	answer := fmt.Sprintf("%s answers %d (%s)", config.Address, status, said)
	if config.Namespace != "" {
		answer += fmt.Sprintf(" in the namespace %q", config.Namespace)
	}
	switch {
	case status == http.StatusForbidden && config.Token == "":
		return fmt.Errorf("%s, and no token is set. Set VAULT_TOKEN, or token in the provider's vault block", answer)
	case status == http.StatusForbidden:
		return fmt.Errorf("%s. The token must be valid, and its policy must allow update on %q", answer, s.Role.path())
	case strings.Contains(said, "is sealed"):
		return fmt.Errorf("%s. Unseal it", answer)
	case strings.Contains(said, "requires keys of type"), strings.Contains(said, "requires a minimum of"):
		return fmt.Errorf("%s. The provider's keys are ECDSA P-256: set key_type = any on the role", answer)
	case strings.Contains(said, "beyond the expiration of the CA"):
		return fmt.Errorf("%s. If the role has a new issuer, add one to the etcd_pki's generation to rotate to it, "+
			"or name the old issuer in the signer block. Otherwise, check that Vault's CA has not expired, "+
			"and that its clock agrees with this machine's", answer)
	case strings.Contains(said, "not allowed"):
		return fmt.Errorf("%w: %s", pki.ErrDeclined, answer)
	case status == http.StatusNotFound, strings.Contains(said, "unknown role"), strings.Contains(said, "issuer"):
		return fmt.Errorf("%s. Check the mount, the role and the issuer, which must exist when Terraform plans", answer)
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests,
		status == http.StatusPreconditionFailed:
		return wait.NotYet(errors.New(answer))
	}
	return errors.New(answer)
}

func (r signReply) certificates() (certs []*x509.Certificate, err error) {
	for _, text := range append([]string{r.Data.Certificate, r.Data.IssuingCA}, r.Data.Chain...) {
		block, _ := pem.Decode([]byte(text))
		if block == nil {
			return nil, errors.New("its answer lacks a certificate. Check that the mount is a PKI secrets engine")
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("its answer has a certificate that cannot be read: %w", err)
		}
		certs = append(certs, cert)
	}
	return certs, nil
}
