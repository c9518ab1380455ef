package pki

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
)

// MaxRevokedSerials keeps the list well within what a host's marker can hold.
const MaxRevokedSerials = 5000

// serialPattern allows the 20 bytes of RFC 5280.
var serialPattern = regexp.MustCompile(`^(?:serial=)?(?:0x)?0*([1-9a-f][0-9a-f]{0,39})$`)

// ParseSerial reads a serial number in hexadecimal, and returns it as `openssl x509 -serial` prints it.
func ParseSerial(text string) (string, error) {
	bare := strings.ReplaceAll(strings.Join(strings.Fields(strings.ToLower(text)), ""), ":", "")
	match := serialPattern.FindStringSubmatch(bare)
	if match == nil {
		// The text is not quoted, since a key may have been pasted by mistake.
		return "", errors.New("this is not a serial number: one has 1 to 40 hexadecimal digits, and is not zero. " +
			"Give the serial of an etcd_client_certificate, or what `openssl x509 -noout -serial -in FILE` prints")
	}
	return formatSerial(serialNumber(match[1])), nil
}

func formatSerial(number *big.Int) string { return fmt.Sprintf("%X", number.Bytes()) }

// serialNumber is nil for anything but hexadecimal digits.
func serialNumber(serial string) *big.Int {
	number, _ := new(big.Int).SetString(serial, 16)
	return number
}

func serialsOf(certs []*x509.Certificate) (serials []string) {
	for _, cert := range certs {
		serials = append(serials, formatSerial(cert.SerialNumber))
	}
	return serials
}

// SerialOf gives a certificate's serial number as ParseSerial would.
func SerialOf(cert *x509.Certificate) string { return formatSerial(cert.SerialNumber) }

// nameDigest stands for a CA's subject.
func nameDigest(rawName []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(rawName)) }

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// checkRevocable refuses the serial of a CA that is in use. etcd checks every certificate that a client or peer sends.
func checkRevocable(serials []string, inUse []*x509.Certificate) error {
	for _, cert := range inUse {
		if serial := formatSerial(cert.SerialNumber); slices.Contains(serials, serial) {
			return fmt.Errorf("revoked_serials has %s, the serial of the CA %q, "+
				"which would shut out the members and every client. "+
				"Take it out. To be rid of a CA, rotate and then retire it", serial, cert.Subject)
		}
	}
	return nil
}

// WithRevoked returns material that revokes other serials, and is otherwise the same. It needs no key, and always gives
// the same result, so a plan can show what a revocation does to a cluster.
func WithRevoked(material string, serials []string) (string, error) {
	_, stored, err := decode(material)
	if err != nil {
		return "", err
	}
	stored.Revoked = sortedSet(serials)
	encoded, err := json.Marshal(stored)
	return string(encoded), err
}

// EncodeRevocationList gives the file for etcd's --client-crl-file and --peer-crl-file, in DER,
// the only form that 3.6 reads.
//
// etcd reads the serial numbers alone: it checks no signature, issuer or date. One list has to cover every CA,
// and is also written where no CA's key is at hand. So a key that is thrown away signs it.
func EncodeRevocationList(serials []string, now time.Time) ([]byte, error) {
	key, err := generateKey()
	if err != nil {
		return nil, err
	}
	list := &x509.RevocationList{Number: big.NewInt(now.Unix()), ThisUpdate: now, NextUpdate: now.AddDate(100, 0, 0)}
	for _, serial := range serials {
		entry := x509.RevocationListEntry{SerialNumber: serialNumber(serial), RevocationTime: now}
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries, entry)
	}
	signer := &x509.Certificate{
		Subject: pkix.Name{CommonName: "etcd revocation list"}, SubjectKeyId: []byte{1}, KeyUsage: x509.KeyUsageCRLSign,
	}
	der, err := x509.CreateRevocationList(rand.Reader, list, signer, key)
	if err != nil {
		return nil, fmt.Errorf("encoding the revocation list: %w", err)
	}
	return der, nil
}

// ReadRevocationList returns the serials in a list, sorted. It fails where etcd would.
func ReadRevocationList(der []byte) ([]string, error) {
	list, err := x509.ParseRevocationList(der)
	if err != nil {
		return nil, err
	}
	var serials []string
	for _, entry := range list.RevokedCertificateEntries {
		serials = append(serials, formatSerial(entry.SerialNumber))
	}
	return sortedSet(serials), nil
}
