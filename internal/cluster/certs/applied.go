package certs

import "encoding/json"

const appliedTrustFormat = 1

// AppliedTrust is a host's record of the CAs with which an apply last succeeded. A launch cannot stand in for it:
// a killed apply also leaves members that trust a CA which the state has lost, but no client has been handed that CA.
type AppliedTrust struct {
	Format   int           `json:"format"`
	PKI      string        `json:"pki"`
	Revision int64         `json:"revision"`
	CAs      []Fingerprint `json:"cas"`
}

// Applied is the record of an apply that succeeded with this trust.
func (t Trust) Applied() AppliedTrust {
	return AppliedTrust{Format: appliedTrustFormat, PKI: t.PKI, Revision: t.Revision, CAs: t.All()}
}

// Encode gives the stored form.
func (a AppliedTrust) Encode() []byte {
	encoded, _ := json.Marshal(a) // strings and numbers only
	return append(encoded, '\n')
}

// DecodeAppliedTrust returns nil for a record that cannot be read. The next successful apply replaces it.
func DecodeAppliedTrust(stored []byte) *AppliedTrust {
	var applied AppliedTrust
	if json.Unmarshal(stored, &applied) != nil || applied.Format != appliedTrustFormat || len(applied.CAs) == 0 {
		return nil
	}
	return &applied
}
