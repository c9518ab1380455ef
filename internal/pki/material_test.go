package pki

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSealing(t *testing.T) {
	authority, _ := update(t, must(New(Spec{}, testNow)), Spec{Generation: 2})
	material := must(authority.Seal(Keys{Current: "first secret"}))
	if strings.Contains(material, "PRIVATE KEY") || !IsSealed(material) {
		t.Error("the material is not sealed")
	}
	if !reflect.DeepEqual(must(ReadPublic(material)), authority.Public()) {
		t.Error("the public part differs")
	}
	for _, test := range []struct {
		keys   Keys
		reseal bool
	}{
		{Keys{Current: "first secret"}, false},
		{Keys{Current: "second secret", Previous: []string{"first secret"}}, true},
		{Keys{Previous: []string{"", "first secret"}}, true},
	} {
		opened := must(Open(material, test.keys))
		if opened.NeedsReseal(test.keys) != test.reseal {
			t.Errorf("%+v: NeedsReseal should be %t", test.keys, test.reseal)
		}
		current := Keys{Current: test.keys.Current}
		wantAllConnect(t, authority, must(Open(must(opened.Seal(test.keys)), current)))
	}
	for _, key := range []string{"", "second secret"} {
		_, err := Open(material, Keys{Current: key})
		if keyErr, ok := errors.AsType[*KeyError](err); !ok || keyErr.Missing != (key == "") {
			t.Errorf("key %q: got %v", key, err)
		}
		wantError(t, err, "previous_state_keys")
	}

	altered := strings.Replace(material, `"generation":2`, `"generation":3`, 1)
	_, err := Open(altered, Keys{Current: "first secret"})
	wantError(t, err, "altered")
}

func TestUnreadableMaterial(t *testing.T) {
	good := must(must(New(Spec{}, testNow)).Seal(Keys{}))
	other := must(must(New(Spec{}, testNow)).Seal(Keys{}))
	const keysField = `"keys":`
	goodPublic, _, _ := strings.Cut(good, keysField)
	_, otherKeys, _ := strings.Cut(other, keysField)
	for material, want := range map[string]error{
		"":                                 ErrMalformed,
		"{}":                               ErrMalformed,
		`{"version":1,"public":{}}`:        ErrMalformed,
		good[:len(good)/2]:                 ErrMalformed,
		`{"keys":["later"],"version":4}`:   ErrNewerFormat,
		goodPublic + keysField + otherKeys: ErrMalformed,
	} {
		if _, err := Open(material, Keys{}); !errors.Is(err, want) {
			t.Errorf("%.30q: got %v, want %v", material, err, want)
		}
	}
}

// States in the field hold this format, so the file must open for ever.
func TestFormat1StaysReadable(t *testing.T) {
	material := must(os.ReadFile("testdata/format1-sealed.json"))
	authority := must(Open(string(material), Keys{Current: "test key"}))
	if trusted := len(authority.Public().Trusted); trusted != 2 {
		t.Errorf("%d trusted CAs, want 2", trusted)
	}
	reverted, _ := update(t, authority, Spec{Generation: 1})
	wantAllConnect(t, authority, reverted)
}

func TestFormat2StaysReadable(t *testing.T) {
	material := must(os.ReadFile("testdata/format2-sealed.json"))
	authority := must(Open(string(material), Keys{Current: "test key"}))
	peer := party{string(memberFiles(authority).Peer), authority.Public().PeerSigner.PEM}
	if err := errors.Join(handshake(peer, peer), handshake(memberOf(authority), clientOf(authority))); err != nil {
		t.Error(err)
	}
	if !strings.Contains(must(authority.Seal(Keys{})), `"version":2`) {
		t.Error("an authority without a signer left the second format")
	}
}

// The file is from halfway through a rotation from a generated CA to one that a signer keeps.
func TestFormat3StaysReadable(t *testing.T) {
	material, keys := string(must(os.ReadFile("testdata/format3-sealed.json"))), Keys{Current: "test key"}
	_, err := Open(material, Keys{})
	wantError(t, err, "state_key")
	authority := must(Open(material, keys))
	public := authority.Public()
	if public.SignerAddress != "somewhere" || !public.SignerChoosesSerials || len(public.Trusted) != 2 ||
		!slices.Equal(public.DeclinedNames, []string{"localhost"}) {
		t.Errorf("the authority is %+v", public)
	}
	retired, _ := update(t, authority, Spec{Own: SignersCA(material, nil), RetirePrevious: true})
	if stored := must(retired.Seal(keys)); IsSealed(stored) || HasReadableKeys(stored) || IsKeyless(stored) {
		t.Errorf("once the old CA is retired, the signer has the only key: %s", stored)
	}
}
