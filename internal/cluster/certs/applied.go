package certs

// AppliedTrust is a host's record of the CAs with which an apply last succeeded.
// What the members trust cannot stand in for it: a killed apply also leaves members that trust a CA
// which the state has lost, but no client has been handed that CA.
type AppliedTrust struct {
	PKI      string        `json:"pki"`
	Revision int64         `json:"revision"`
	CAs      []Fingerprint `json:"cas"`
}

// Applied is the record of an apply that succeeded with this trust.
func (t Trust) Applied() AppliedTrust {
	return AppliedTrust{PKI: t.PKI, Revision: t.Revision, CAs: t.All()}
}
