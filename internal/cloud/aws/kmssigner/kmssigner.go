// Package kmssigner signs certificates with an asymmetric key in AWS KMS.
// It is apart from package aws, which the agent links.
package kmssigner

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/account"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

const (
	// callTimeout includes finding credentials, and the SDK's retries.
	callTimeout = 30 * time.Second
	// maxMessageSize is the most that KMS hashes itself.
	maxMessageSize = 4096

	keyAdvice = "Use a key whose usage is SIGN_VERIFY, and whose spec is ECC_NIST_P256, ECC_NIST_P384, " +
		"ECC_NIST_P521, RSA_2048, RSA_3072 or RSA_4096"
)

var keyName = regexp.MustCompile(`^(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:(key/.+|alias/.+)|alias/.+|(mrk-)?[0-9a-f-]{32,36})$`)

// CheckKeyID refuses what names no key.
func CheckKeyID(text string) error {
	if !keyName.MatchString(strings.TrimSpace(text)) {
		return fmt.Errorf("%q is not a KMS key. Give its ARN or ID, or an alias such as alias/etcd-ca", text)
	}
	return nil
}

// Service is KMS, for one account. It reads no configuration and no credential before the first call.
type Service struct {
	Account account.Config

	connecting sync.Mutex
	byRegion   map[string]*kms.Client
}

// Signer contacts nothing.
func (s *Service) Signer(keyID string) pki.Signer { return signer{s, strings.TrimSpace(keyID)} }

// clientFor connects to the region in the first ARN, or else to the configured one.
func (s *Service) clientFor(ctx context.Context, keyIDs ...string) (*kms.Client, error) {
	var region string
	for _, id := range keyIDs {
		parsed, _ := arn.Parse(id)
		region = cmp.Or(region, parsed.Region)
	}
	s.connecting.Lock()
	defer s.connecting.Unlock()
	if client := s.byRegion[region]; client != nil {
		return client, nil
	}
	config := s.Account
	config.Region = cmp.Or(region, config.Region)
	shared, err := config.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if shared.Region == "" {
		return nil, errors.New("no AWS region is set. " +
			"Give the key's ARN, or region in the provider's aws block, or set AWS_REGION")
	}
	if _, err := shared.Credentials.Retrieve(ctx); err != nil {
		return nil, fmt.Errorf("no usable AWS credentials. Set them as for the AWS CLI, or in the provider's aws block: %w",
			err)
	}
	if s.byRegion == nil {
		s.byRegion = map[string]*kms.Client{}
	}
	s.byRegion[region] = kms.NewFromConfig(shared, func(o *kms.Options) {
		o.BaseEndpoint = config.EndpointOr(o.BaseEndpoint)
	})
	return s.byRegion[region], nil
}

type signer struct {
	service *Service
	// name is as the user gave it, and may be an alias.
	name string
}

func (s signer) String() string { return "the KMS key " + s.name }

// Key gives the key's ARN as its ID, so that moving an alias changes no CA.
func (s signer) Key(ctx context.Context) (pki.SignerKey, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	client, err := s.service.clientFor(ctx, s.name)
	if err != nil {
		return pki.SignerKey{}, err
	}
	found, err := client.GetPublicKey(ctx, &kms.GetPublicKeyInput{KeyId: &s.name})
	if err != nil {
		return pki.SignerKey{}, explain(err)
	}
	if found.KeyUsage != types.KeyUsageTypeSignVerify {
		return pki.SignerKey{}, fmt.Errorf("its usage is %s. %s", found.KeyUsage, keyAdvice)
	}
	public, _ := x509.ParsePKIXPublicKey(found.PublicKey) // a kind of key that cannot be read is refused below
	switch public.(type) {
	case *ecdsa.PublicKey, *rsa.PublicKey:
		return pki.SignerKey{ID: aws.ToString(found.KeyId), Public: public}, nil
	}
	return pki.SignerKey{}, fmt.Errorf("it is a kind of key that cannot sign for etcd. %s", keyAdvice)
}

func (s signer) Sign(ctx context.Context, order pki.Order) ([]*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	client, err := s.service.clientFor(ctx, order.KeyID, s.name)
	if err != nil {
		return nil, err
	}
	key := remoteKey{public: order.Issuer.PublicKey, sign: func(input *kms.SignInput) ([]byte, error) {
		input.KeyId = &order.KeyID
		signed, err := client.Sign(ctx, input)
		if err != nil {
			return nil, explain(err)
		}
		return signed.Signature, nil
	}}
	// This also verifies the signature.
	der, err := x509.CreateCertificate(rand.Reader, order.Template, order.Issuer, order.SubjectKey, key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return []*x509.Certificate{cert}, err
}

// explain adds the way out to what KMS said.
func explain(err error) error {
	if unsent, isUnsent := errors.AsType[*smithyhttp.RequestSendError](err); isUnsent {
		return fmt.Errorf("KMS does not answer: %w", unsent.Err)
	}
	refusal, answered := errors.AsType[smithy.APIError](err)
	if !answered {
		return err
	}
	said := refusal.ErrorCode() + ": " + strings.TrimSuffix(refusal.ErrorMessage(), ".")
	switch refusal.ErrorCode() {
	case "AccessDeniedException":
		return fmt.Errorf("%s. Allow kms:GetPublicKey and kms:Sign on the key", said)
	case "NotFoundException":
		return fmt.Errorf("%s. Check the region and the account. "+
			"For a key that the same apply creates, give its arn attribute", said)
	case "UnsupportedOperationException", "InvalidKeyUsageException":
		return fmt.Errorf("%s. %s", said, keyAdvice)
	case "DisabledException", "KMSInvalidStateException":
		return fmt.Errorf("%s. Enable the key, or cancel its deletion", said)
	}
	return errors.New(said)
}

// remoteKey implements crypto.MessageSigner.
type remoteKey struct {
	public crypto.PublicKey
	sign   func(*kms.SignInput) ([]byte, error)
}

func (k remoteKey) Public() crypto.PublicKey { return k.public }

func (k remoteKey) SignMessage(random io.Reader, message []byte, options crypto.SignerOpts) ([]byte, error) {
	if len(message) > maxMessageSize {
		hash := options.HashFunc().New()
		hash.Write(message)
		return k.Sign(random, hash.Sum(nil), options)
	}
	return k.sign(&kms.SignInput{
		Message: message, MessageType: types.MessageTypeRaw, SigningAlgorithm: k.algorithm(options),
	})
}

func (k remoteKey) Sign(_ io.Reader, digest []byte, options crypto.SignerOpts) ([]byte, error) {
	return k.sign(&kms.SignInput{
		Message: digest, MessageType: types.MessageTypeDigest, SigningAlgorithm: k.algorithm(options),
	})
}

// algorithm relies on package x509, which picks the hash that KMS demands of each curve, and for RSA no PSS.
func (k remoteKey) algorithm(options crypto.SignerOpts) types.SigningAlgorithmSpec {
	scheme := "ECDSA"
	if _, isRSA := k.public.(*rsa.PublicKey); isRSA {
		scheme = "RSASSA_PKCS1_V1_5"
	}
	return types.SigningAlgorithmSpec(fmt.Sprintf("%s_SHA_%d", scheme, 8*options.HashFunc().Size()))
}
