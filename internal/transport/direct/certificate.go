package direct

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"time"
)

// serverTLS returns a listener's settings, with a new certificate, and that certificate's hash.
// No authority signs it. A producer trusts it because the offer, which came through NATS, has the hash.
func serverTLS() (*tls.Config, [sha256.Size]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, [sha256.Size]byte{}, err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "fftq worker"}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(20, 0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	config := &tls.Config{
		Certificates:                []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		MinVersion:                  tls.VersionTLS13,
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
	return config, sha256.Sum256(certificate), err
}

// clientTLS returns settings that accept only the certificate with that hash.
func clientTLS(hash [sha256.Size]byte) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		DynamicRecordSizingDisabled: true,
		InsecureSkipVerify:          true, //nolint:gosec // VerifyConnection checks the certificate instead
		VerifyConnection: func(state tls.ConnectionState) error {
			if sha256.Sum256(state.PeerCertificates[0].Raw) != hash {
				return errors.New("its certificate is not the one in the offer")
			}
			return nil
		},
	}
}
