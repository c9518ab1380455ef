package pki

import (
	"slices"
	"strings"
	"testing"
)

func TestPeerCAAndClientCAsSurviveSealingAndRotation(t *testing.T) {
	root, partners := newTestCA("root", nil, nil), newTestCA("partners", nil, nil)
	peers := newTestCA("peers", root, nil)
	spec := Spec{Peer: peers.own(root), ClientCAs: must(ParseClientCAs(partners.certPEM()))}
	plain := must(New(Spec{}, testNow))
	if material := must(plain.Seal(Keys{})); !strings.Contains(material, `"version":1`) {
		t.Error("an authority without extras left the first format")
	}
	first, change := update(t, plain, spec)
	if !change.Extras {
		t.Error("the change was not forecast")
	}
	spec.Generation = 2
	rotated, change := update(t, first, spec)
	if change.Extras {
		t.Error("a rotation was forecast to change the extras")
	}
	keys := Keys{Current: "key"}
	authority := must(Open(must(rotated.Seal(keys)), keys))

	peer := party{string(memberFiles(authority).Peer), authority.Public().PeerSigner.PEM}
	if err := handshake(peer, peer.trusting(root.certPEM())); err != nil {
		t.Errorf("two peers: %v", err)
	}
	if handshake(peer, clientOf(authority).trusting(peers.certPEM())) == nil || handshake(memberOf(authority), peer.trusting(authority.Public().ClientBundle)) == nil {
		t.Error("the certificate of one port opens the other")
	}
	bundle := partners.certPEM() + peers.certPEM() + plain.Public().TrustedPEM()
	if untrusted := must(authority.Untrusted([]byte(bundle), testNow)); !slices.Equal(untrusted, []string{"CN=peers"}) {
		t.Errorf("the client port does not trust %q", untrusted)
	}
}

func TestExtrasThatAreRefused(t *testing.T) {
	ca := newTestCA("ca", nil, nil)
	_, err := New(Spec{Own: ca.own(), Peer: ca.own()}, testNow)
	wantError(t, err, "the same as the CA")
	_, err = New(Spec{Peer: ca.own()}, testNow.Add(1000*day))
	wantError(t, err, "expired")
	_, err = ParseClientCAs(ca.certPEM() + ca.keyPEM())
	wantError(t, err, "also holds a private key")
	_, err = ParseClientCAs(must(must(New(Spec{}, testNow)).IssueClient(t.Context(), ClientRequest{CommonName: "app", Validity: day, Now: testNow})).CertPEM)
	wantError(t, err, "is not a CA")
}
