package pki

import (
	"context"
	"encoding/json"
	"time"
)

// Reclaim is New under the identity of an authority that was lost.
func Reclaim(id string, spec Spec, now time.Time) (*Authority, error) {
	// With no earlier CA there is nothing to cross-sign, so no signer is contacted.
	return (&Authority{id: id}).Update(context.Background(), spec, now)
}

// Generation is the one that the authority was last asked for.
func (a *Authority) Generation() int64 { return a.generation }

// Keyless returns material for CAs whose keys are not at hand, the signer first.
// ReadPublic reads it, and Open does not.
func Keyless(id string, cas []CA) string {
	public := storedPublic{ID: id}
	for _, ca := range cas {
		public.Issuers = append(public.Issuers, storedIssuer{Lineage: ca.PEM})
	}
	// Neither can fail on strings and numbers.
	publicJSON, _ := json.Marshal(public)
	material, _ := json.Marshal(envelope{Version: 1, Public: publicJSON})
	return string(material)
}

// IsKeyless reports whether material came from Keyless.
func IsKeyless(material string) bool {
	_, stored, err := decode(material)
	return err == nil && stored.Version < signerFormat && stored.Keys == "" && len(stored.SealedKeys) == 0
}
