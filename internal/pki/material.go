package pki

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxMaterialSize = 4 << 20

// Material is written in the earliest format that holds all of it, so that no release drops a part that it cannot read.
const (
	firstFormat  = 1
	extrasFormat = 2
	signerFormat = 3
)

var (
	// ErrNewerFormat reports material written by a later release.
	ErrNewerFormat = errors.New("the authority was written by a newer release of this provider. Upgrade the provider")
	// ErrMalformed reports a string that is not material.
	ErrMalformed = errors.New("the authority's material is damaged, or did not come from an etcd_pki. " +
		"Pass the authority attribute of an etcd_pki unchanged")
)

// envelope is the stored form of an authority. It has either Keys or SealedKeys, unless signers keep every key.
type envelope struct {
	Version int `json:"version"`
	// Public stays raw because the seal authenticates these exact bytes.
	Public json.RawMessage `json:"public"`
	// Keys holds one PEM block for each issuer that has no signer, in order, and then one for any peer CA.
	Keys       string `json:"keys,omitempty"`
	SealedKeys []byte `json:"sealed_keys,omitempty"`
	// Revoked is outside the seal, so that WithRevoked can change it.
	Revoked []string `json:"revoked,omitempty"`
}

type storedPublic struct {
	ID         string         `json:"id"`
	Generation int64          `json:"generation"`
	Issuers    []storedIssuer `json:"issuers"`
	Chain      string         `json:"chain,omitempty"`
	Peer       string         `json:"peer,omitempty"`
	ClientCAs  string         `json:"client_cas,omitempty"`
}

type storedIssuer struct {
	Lineage      string   `json:"lineage"`
	Generation   int64    `json:"generation,omitempty"`
	CrossSigned  bool     `json:"cross_signed,omitempty"`
	CrossSerials []string `json:"cross_serials,omitempty"`
	Withdrawn    []string `json:"withdrawn,omitempty"`
	Signer       *keptKey `json:"signer,omitempty"`
}

// ReadPublic reads the certificates in material. It needs no key, and so cannot
// tell whether they were altered.
func ReadPublic(material string) (Public, error) {
	authority, _, err := decode(material)
	if err != nil {
		return Public{}, err
	}
	return authority.Public(), nil
}

// IsSealed reports whether material needs a key to open.
func IsSealed(material string) bool {
	_, stored, err := decode(material)
	return err == nil && len(stored.SealedKeys) > 0
}

// HasReadableKeys reports whether material holds a private key that is not sealed.
func HasReadableKeys(material string) bool {
	_, stored, err := decode(material)
	return err == nil && stored.Keys != ""
}

// Open reads material, trying each key if it is sealed. A failure to unseal is a *KeyError.
func Open(material string, keys Keys) (*Authority, error) {
	authority, stored, err := decode(material)
	if err != nil {
		return nil, err
	}
	if authority.connect(keys.Signers); len(authority.keyed()) == 0 {
		return authority, nil
	}
	plain := []byte(stored.Keys)
	if len(stored.SealedKeys) > 0 {
		plain, authority.sealedWith, err = unseal(stored.SealedKeys, stored.Public, authority.id, keys)
		if err != nil {
			return nil, err
		}
	}
	blocks, err := readBlocks(string(plain))
	keyed := authority.keyed()
	if err != nil || len(blocks) != len(keyed) {
		return nil, ErrMalformed
	}
	for i, block := range blocks {
		key, err := parseKey(block)
		if err != nil || !keyMatches(key, keyed[i].cert) {
			return nil, ErrMalformed
		}
		keyed[i].key = key
	}
	return authority, nil
}

func (a *Authority) connect(signers Signers) {
	for _, issuer := range a.issuers {
		if issuer.kept != nil && signers != nil {
			issuer.kept.signer = signers(issuer.kept.Address)
		}
	}
}

// signing lists the CAs that sign or have signed here, on either port.
func (a *Authority) signing() []*issuer {
	var signing []*issuer
	for i := range a.issuers {
		signing = append(signing, &a.issuers[i])
	}
	if a.peer != nil {
		signing = append(signing, a.peer)
	}
	return signing
}

// keyed lists the CAs whose keys are stored, in their stored order.
func (a *Authority) keyed() []*issuer {
	return slices.DeleteFunc(a.signing(), func(i *issuer) bool { return i.kept != nil })
}

// NeedsReseal reports whether the material that was opened is stored otherwise than keys ask.
func (a *Authority) NeedsReseal(keys Keys) bool {
	return len(a.keyed()) > 0 && a.sealedWith != canonicalKey(keys.Current)
}

// Seal returns the authority as material, with its private keys sealed under keys.Current.
func (a *Authority) Seal(keys Keys) (string, error) {
	public := storedPublic{
		ID: a.id, Generation: a.generation, Chain: encodeCertificates(a.chain...),
		ClientCAs: encodeCertificates(a.clientCAs...),
	}
	if a.peer != nil {
		public.Peer = encodeCertificates(a.peer.lineage()...)
	}
	for _, issuer := range a.issuers {
		public.Issuers = append(public.Issuers, storedIssuer{
			Lineage:      encodeCertificates(issuer.lineage()...),
			Generation:   issuer.generation,
			CrossSigned:  issuer.vouched.unrecorded,
			CrossSerials: issuer.vouched.standing,
			Withdrawn:    issuer.vouched.withdrawn,
			Signer:       issuer.kept,
		})
	}
	var plain strings.Builder
	for _, issuer := range a.keyed() {
		key, err := encodeKey(issuer.key)
		if err != nil {
			return "", err
		}
		plain.WriteString(key)
	}
	publicJSON, err := json.Marshal(public)
	if err != nil {
		return "", fmt.Errorf("encoding the authority: %w", err)
	}

	stored := envelope{Version: firstFormat, Public: publicJSON, Revoked: a.revoked}
	if !a.equal(extras{}) {
		stored.Version = extrasFormat
	}
	if len(a.keyed()) < len(a.signing()) {
		stored.Version = signerFormat
	}
	// With no key to hide, a seal would only make every later run need the state key.
	if keys.Current == "" || len(a.keyed()) == 0 {
		stored.Keys = plain.String()
	} else {
		aead, err := newCipher(canonicalKey(keys.Current), a.id)
		if err != nil {
			return "", err
		}
		stored.SealedKeys = aead.Seal(nil, nil, []byte(plain.String()), publicJSON)
	}
	material, err := json.Marshal(stored)
	if err != nil {
		return "", fmt.Errorf("encoding the authority: %w", err)
	}
	return string(material), nil
}

// decode returns an authority without its keys. It drops the decoders' own
// errors, which may quote the material.
func decode(material string) (*Authority, envelope, error) {
	if len(material) > maxMaterialSize {
		return nil, envelope{}, fmt.Errorf("it is larger than %d bytes, so %w", maxMaterialSize, ErrMalformed)
	}
	var stored envelope
	// Unmarshal carries on past a field of another type, so a newer version is still seen.
	err := json.Unmarshal([]byte(material), &stored)
	if stored.Version > signerFormat {
		return nil, envelope{}, fmt.Errorf("format %d is unknown: %w", stored.Version, ErrNewerFormat)
	}
	var public storedPublic
	readable := err == nil && stored.Version >= firstFormat && json.Unmarshal(stored.Public, &public) == nil
	if !readable || public.ID == "" || len(public.Issuers) == 0 {
		return nil, envelope{}, ErrMalformed
	}

	authority := &Authority{id: public.ID, generation: public.Generation, revoked: stored.Revoked}
	for _, entry := range public.Issuers {
		var lineage []*x509.Certificate
		if lineage, _, err = readCertificates(entry.Lineage); err != nil {
			return nil, envelope{}, ErrMalformed
		}
		authority.issuers = append(authority.issuers, issuer{
			cert: lineage[0], parents: lineage[1:], generation: entry.Generation, kept: entry.Signer,
			vouched: crossSignatures{
				standing: entry.CrossSerials, withdrawn: entry.Withdrawn, unrecorded: entry.CrossSigned,
			},
		})
	}
	var peer []*x509.Certificate
	for into, text := range map[*[]*x509.Certificate]string{&authority.chain: public.Chain,
		&authority.clientCAs: public.ClientCAs, &peer: public.Peer} {
		if *into, _, err = readCertificates(text); err != nil && text != "" {
			return nil, envelope{}, ErrMalformed
		}
	}
	if slices.ContainsFunc(authority.allRevoked(), func(serial string) bool { return serialNumber(serial) == nil }) {
		return nil, envelope{}, ErrMalformed
	}
	if peer != nil {
		authority.peer = &issuer{cert: peer[0], parents: peer[1:]}
	}
	return authority, stored, nil
}
