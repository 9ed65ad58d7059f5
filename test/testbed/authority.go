package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Authority is a private certificate authority.
type Authority struct {
	File string // its certificate, as PEM

	t    testing.TB
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// Identity is the PEM files of a server and client certificate for 127.0.0.1. Bundle has both the key and the
// certificate.
type Identity struct{ Cert, Key, Bundle string }

// NewAuthority creates a certificate authority with a random name.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t}
	a.cert, a.key = a.signCertificate(&x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	a.File = WriteTempFile(t, "ca.pem", encodePEM("CERTIFICATE", a.cert.Raw))
	return a
}

// IssueIdentity creates a key, and a certificate signed by a.
func (a *Authority) IssueIdentity() Identity {
	cert, key := a.signCertificate(&x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(a.t, err)
	certText, keyText := encodePEM("CERTIFICATE", cert.Raw), encodePEM("PRIVATE KEY", encoded)
	return Identity{WriteTempFile(a.t, "cert.pem", certText), WriteTempFile(a.t, "key.pem", keyText), WriteTempFile(a.t, "both.pem", keyText+certText)}
}

// NewMutualTLSConfig returns a server configuration that requires a client certificate signed by a.
func (a *Authority) NewMutualTLSConfig() *tls.Config {
	identity := a.IssueIdentity()
	pair, err := tls.LoadX509KeyPair(identity.Cert, identity.Key)
	require.NoError(a.t, err)
	return &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: a.newCertPool(), ClientAuth: tls.RequireAndVerifyClientCert}
}

// Certificate is a server's identity, with the settings of a client that trusts it.
type Certificate struct {
	File, KeyFile string
	Client        *tls.Config
}

// NewCertificate issues a certificate from a new authority.
func NewCertificate(t testing.TB) Certificate {
	a := NewAuthority(t)
	identity := a.IssueIdentity()
	return Certificate{identity.Cert, identity.Key, &tls.Config{RootCAs: a.newCertPool()}}
}

func (a *Authority) newCertPool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.cert)
	return pool
}

func (a *Authority) signCertificate(template *x509.Certificate) (*x509.Certificate, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(a.t, err)
	template.Subject = pkix.Name{CommonName: rand.Text()}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	parent, signer := a.cert, a.key
	if parent == nil {
		parent, signer = template, key
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, signer)
	require.NoError(a.t, err)
	cert, err := x509.ParseCertificate(encoded)
	require.NoError(a.t, err)
	return cert, key
}

func encodePEM(kind string, content []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}))
}
