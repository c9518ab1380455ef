package pki

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/crypto/argon2"
)

// Keys lead to CAs' private keys: the provider's state_key and previous_state_keys, and its signers. An empty Current
// means that material is stored unsealed. Line breaks at the end of a key are no part of it.
type Keys struct {
	Current  string
	Previous []string
	Signers  Signers
}

// canonicalKey drops the line breaks that a file or a shell leaves at the end.
// A key that is nothing else keeps them, so as not to pass for none.
func canonicalKey(stateKey string) string {
	return cmp.Or(strings.TrimRight(stateKey, "\r\n"), stateKey)
}

// spellings are the forms in which a key may have sealed material: earlier releases used it as it was given.
func spellings(stateKey string) []string {
	bare := canonicalKey(stateKey)
	return []string{bare, stateKey, bare + "\n", bare + "\r\n"}
}

// KeyError reports sealed material that none of the given keys opens.
type KeyError struct {
	// Missing is true when no key was given at all.
	Missing bool
}

func (e *KeyError) Error() string {
	if e.Missing {
		return "the CA's private key is sealed, but the provider has no state_key, " +
			"and TF_ETCD_STATE_KEY is unset or empty. " +
			"Set either to the key that sealed it; " +
			"to stop sealing, set allow_readable_keys and list that key in previous_state_keys for one apply"
	}
	return "neither state_key nor any of previous_state_keys opens the CA's private key: the key is wrong, " +
		"or the state was altered. " +
		"To change the key, set state_key to the new one and list the old one in previous_state_keys for one apply"
}

// Argon2id as RFC 9106 recommends where memory is limited. These are part of the stored format.
const (
	kdfPasses    = 3
	kdfMemoryKiB = 64 * 1024
	kdfLanes     = 4
	kdfKeyBytes  = 32
)

type kdfInput struct{ stateKey, salt string }

// derivedKeys spares every resource in a run the cost of the KDF. Holding the
// lock while deriving also bounds the memory that parallel callers use.
var derivedKeys = struct {
	sync.Mutex
	byInput map[kdfInput][]byte
}{byInput: map[kdfInput][]byte{}}

// warmMemory leaves the runtime with free pages that the kernel has already handed over. Argon2 reads each fresh page
// before it writes there, which takes two page faults where this takes one. That halves a cost that every plan pays.
func warmMemory(size int) {
	pages := make([]byte, size)
	for i := 0; i < size; i += os.Getpagesize() {
		pages[i] = 1
	}
	runtime.KeepAlive(pages)
	runtime.GC()
}

// newCipher salts the state key with the authority's random ID.
func newCipher(stateKey, authorityID string) (cipher.AEAD, error) {
	derivedKeys.Lock()
	defer derivedKeys.Unlock()
	input := kdfInput{stateKey, authorityID}
	key, ok := derivedKeys.byInput[input]
	if !ok {
		warmMemory(kdfMemoryKiB << 10)
		key = argon2.IDKey([]byte(stateKey), []byte(authorityID), kdfPasses, kdfMemoryKiB, kdfLanes, kdfKeyBytes)
		derivedKeys.byInput[input] = key
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("preparing the cipher for state_key: %w", err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// unseal returns the plain text and the key that opened it.
func unseal(sealed, public []byte, authorityID string, keys Keys) ([]byte, string, error) {
	missing := true
	for _, stateKey := range append([]string{keys.Current}, keys.Previous...) {
		if stateKey == "" {
			continue
		}
		missing = false
		for _, spelling := range spellings(stateKey) {
			aead, err := newCipher(spelling, authorityID)
			if err != nil {
				return nil, "", err
			}
			if plain, err := aead.Open(nil, nil, sealed, public); err == nil {
				return plain, canonicalKey(stateKey), nil
			}
		}
	}
	return nil, "", &KeyError{Missing: missing}
}
