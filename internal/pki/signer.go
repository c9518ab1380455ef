package pki

import (
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
)

// Signer is a service that keeps a CA's private key, and signs with it.
type Signer interface {
	// String names the signer in messages.
	fmt.Stringer
	// Key describes the key of a signer that signs whatever it is given.
	// It is zero for one that is a CA in its own right, and so decides what a certificate says.
	Key(ctx context.Context) (SignerKey, error)
	// Sign returns the certificate. A CA in its own right adds its certificate and those of its parents.
	Sign(ctx context.Context, order Order) ([]*x509.Certificate, error)
}

// SignerKey is the public side of a key that a signer keeps.
type SignerKey struct {
	// ID always means this key, which the name that the user gave may not.
	ID     string
	Public crypto.PublicKey
}

// Order asks a signer for one certificate.
type Order struct {
	Template   *x509.Certificate
	SubjectKey crypto.PublicKey
	// Issuer and KeyID are for a signer that has a Key.
	Issuer *x509.Certificate
	KeyID  string
	// Request is for a CA in its own right: a signing request in DER, which SubjectKey has signed.
	Request []byte
}

// SignerAddress says where a signer is. It is stored readable, so it holds no secret. This package does not read it.
type SignerAddress string

// Signers leads to the signer at an address. It contacts nothing.
type Signers func(SignerAddress) Signer

// ErrDeclined marks the error of a signer that works, but whose rules forbid the certificate.
var ErrDeclined = errors.New("its rules forbid this certificate")

// SignerError reports a signer that gave no usable certificate.
type SignerError struct {
	Signer string
	Cause  error
}

func (e *SignerError) Error() string { return fmt.Sprintf("%s cannot sign: %s", e.Signer, e.Cause) }

func (e *SignerError) Unwrap() error { return e.Cause }

// keptKey stands for a CA's key that a signer keeps. Its exported fields are part of the stored format.
type keptKey struct {
	Address SignerAddress `json:"address"`
	KeyID   string        `json:"key_id,omitempty"`
	// OwnRules is set for a CA in its own right. It chooses serials, and signs no other CA.
	OwnRules bool `json:"own_rules,omitempty"`
	// Declined are the optional names that its rules forbid.
	Declined []string `json:"declined,omitempty"`
	// SelfSigned is the generation for which the CA's certificate was made here, and otherwise 0.
	SelfSigned int64 `json:"self_signed,omitempty"`

	// signer is nil when only the public part was read.
	signer Signer
}

// HasSigner reports that a signer keeps the key of the CA that signs.
func (a *Authority) HasSigner() bool { return a.signer().kept != nil }

func (i issuer) hasOwnRules() bool { return i.kept != nil && i.kept.OwnRules }

func (i issuer) declinedNames() []string {
	if i.kept == nil {
		return nil
	}
	return i.kept.Declined
}

func (k *keptKey) failure(cause error) error {
	return &SignerError{Signer: k.signer.String(), Cause: cause}
}

func (k *keptKey) sign(ctx context.Context, order Order) ([]*x509.Certificate, error) {
	if k.signer == nil {
		return nil, errors.New("the CA's key is with a signer, and no way to that is known")
	}
	order.KeyID = k.KeyID
	certs, err := k.signer.Sign(ctx, order)
	if err != nil {
		return nil, k.failure(err)
	}
	return certs, nil
}
