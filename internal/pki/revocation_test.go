package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/json"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
)

func TestParseSerial(t *testing.T) {
	for _, text := range []string{"0A1B", "a1b", "0a:1b", "00:0A:1B", "0x0A1B", "0Xa1b", "serial=0A1B\n", "  0a:\n    1b\r\n", "0A 1B"} {
		if serial, err := ParseSerial(text); serial != "0A1B" {
			t.Errorf("%q gives %q, %v", text, serial, err)
		}
	}
	for _, text := range []string{"", "serial=", "0", "-5", "0x", "12g4", "0A1B,0C", strings.Repeat("7", 47)} {
		_, err := ParseSerial(text)
		wantError(t, err, "not a serial number")
	}
}

func TestRevocationListRoundTrip(t *testing.T) {
	for _, serials := range [][]string{nil, {"01", "FF", strings.Repeat("FF", 20)}} {
		der := must(EncodeRevocationList(serials, testNow))
		if read := must(ReadRevocationList(der)); !slices.Equal(read, serials) {
			t.Errorf("wrote %q and read %q", serials, read)
		}
		if _, err := ReadRevocationList(der[:len(der)-1]); err == nil {
			t.Error("a list that is cut short was read")
		}
	}
}

func TestRevokingNeedsNoKeyAndSparesCAs(t *testing.T) {
	keys := Keys{Current: "secret"}
	rotated, _ := update(t, must(New(Spec{}, testNow)), Spec{Generation: 2})
	material := must(rotated.Seal(keys))
	revoking := must(WithRevoked(material, []string{"0B", "0A", "0B"}))
	if revoked := must(Open(revoking, keys)).Public().Revoked; !slices.Equal(revoked, []string{"0A", "0B"}) {
		t.Errorf("it revokes %q", revoked)
	}
	if must(WithRevoked(revoking, nil)) != material {
		t.Error("more than the list has changed")
	}
	for _, serial := range []string{rotated.Public().Chain[0], SerialOf(rotated.signer().cert)} {
		_, err := PlanChange(material, Spec{Generation: 2, Revoked: []string{serial}}, testNow)
		wantError(t, err, "would shut out the members")
	}
}

func TestMembersLastAsLongAsTheirCA(t *testing.T) {
	authority := must(New(Spec{}, testNow))
	files := must(authority.IssueMember(t.Context(), MemberRequest{ServerNames: []string{"a"}, PeerNames: []string{"a"}, Now: testNow}))
	for _, file := range [][]byte{files.Admin, files.Peer, files.Server} {
		if leaf := must(ReadLeaf(file, nil)); !leaf.NotAfter.Equal(testNow.AddDate(10, 0, 0)) {
			t.Errorf("%s ends at %s", leaf.CommonName, leaf.NotAfter)
		}
	}
}

func TestLineBreaksAreNoPartOfAStateKey(t *testing.T) {
	authority := must(New(Spec{}, testNow))
	// sealedAsGiven is how the first release sealed.
	sealedAsGiven := func(stateKey string) string {
		var stored envelope
		if err := json.Unmarshal([]byte(must(authority.Seal(Keys{}))), &stored); err != nil {
			t.Fatal(err)
		}
		stored.Keys, stored.SealedKeys = "", must(newCipher(stateKey, authority.id)).Seal(nil, nil, []byte(stored.Keys), stored.Public)
		return string(must(json.Marshal(stored)))
	}
	forms := []string{"secret", "secret\n", "secret\r\n"}
	for _, sealer := range forms {
		for _, material := range []string{sealedAsGiven(sealer), must(authority.Seal(Keys{Current: sealer}))} {
			for _, opener := range forms {
				if opened, err := Open(material, Keys{Current: opener}); err != nil || opened.NeedsReseal(Keys{Current: opener}) {
					t.Errorf("sealed with %q and opened with %q: %v, or it needs a reseal", sealer, opener, err)
				}
			}
		}
	}
	away := Keys{Current: "secret", Previous: []string{"\n"}}
	if !must(Open(sealedAsGiven("\n"), away)).NeedsReseal(away) {
		t.Error("what a blank key sealed stays as it is")
	}
}

func TestOnlyTheKeyOfASigningRequestCounts(t *testing.T) {
	request := func(key crypto.Signer) []byte {
		isCA := pkix.Extension{Id: asn1.ObjectIdentifier{2, 5, 29, 19}, Value: must(asn1.Marshal(struct{ IsCA bool }{true}))}
		return must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
			Subject: pkix.Name{CommonName: PeerCommonName}, DNSNames: []string{"etcd.example.com"}, ExtraExtensions: []pkix.Extension{isCA},
		}, key))
	}
	text := func(der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	}
	authority, key := must(New(Spec{}, testNow)), must(generateKey())
	public := must(ReadSigningRequest(text(request(key))))
	client := must(authority.IssueClient(t.Context(), ClientRequest{CommonName: "app", SigningRequest: public, Validity: day, Now: testNow}))
	certs, _, _ := readCertificates(client.CertPEM)
	if cert := certs[0]; cert.IsCA || cert.Subject.CommonName != "app" || len(cert.DNSNames) > 0 || client.KeyPEM != "" {
		t.Errorf("issued to %q for %q, as a CA: %t", cert.Subject, cert.DNSNames, cert.IsCA)
	}
	if err := handshake(memberOf(authority), party{client.CertPEM + must(encodeKey(key)), authority.Public().ClientBundle}); err != nil {
		t.Error(err)
	}

	altered := request(key)
	altered[len(altered)-1] ^= 1
	for refusal, input := range map[string]string{
		"not signed by its own key": text(altered),
		"too weak":                  text(request(must(rsa.GenerateKey(rand.Reader, 1024)))),
		"holds a private key":       text(request(key)) + must(encodeKey(key)),
		"no CERTIFICATE REQUEST":    client.CertPEM,
		"holds 2 PEM blocks":        text(request(key)) + text(request(key)),
		"is empty":                  "",
	} {
		_, err := ReadSigningRequest(input)
		wantError(t, err, refusal)
	}
}
