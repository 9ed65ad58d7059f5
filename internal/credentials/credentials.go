// Package credentials loads the credentials for the servers that streamcube connects to, and diagnoses which one
// caused a connection error. Its errors contain no secrets.
package credentials

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"streamcube/internal/netpolicy"
)

// Credentials holds the settings for one service. Files are read at each use, so that they can be rotated.
type Credentials struct {
	Service       string // the prefix of its flags: kafka, nats or schema-registry
	CA, Cert, Key string // PEM files
	User          string
	PasswordFile  string
	Network       netpolicy.Policy // whether the password may be sent without TLS
}

// GetPasswordVariable returns the name of the environment variable that is read if PasswordFile is empty.
func (c Credentials) GetPasswordVariable() string {
	return "STREAMCUBE_" + strings.ToUpper(strings.ReplaceAll(c.Service, "-", "_")) + "_PASSWORD"
}

// ReadPassword returns the password or token, or "" if there is none.
func (c Credentials) ReadPassword() (string, error) {
	if c.PasswordFile == "" {
		return os.Getenv(c.GetPasswordVariable()), nil
	}
	text, err := c.readFile("password-file", c.PasswordFile)
	return strings.TrimRight(strings.TrimPrefix(string(text), "\ufeff"), "\r\n"), err
}

// readFile omits path from its error, since the user may have passed a secret instead of a path.
func (c Credentials) readFile(flag, path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("--%s-%s cannot be read: %w", c.Service, flag, pathErr.Err)
	}
	return content, err
}

// CheckFiles reads every file once.
func (c Credentials) CheckFiles() error {
	_, tlsErr := c.LoadTLSConfig()
	_, passwordErr := c.ReadPassword()
	return cmp.Or(tlsErr, passwordErr)
}

// RequiresTLS reports whether a CA, certificate or key file is set.
func (c Credentials) RequiresTLS() bool { return c.CA != "" || c.Cert != "" || c.Key != "" }

// LoadTLSConfig returns a client configuration. If CA is empty, it trusts the system's CAs.
func (c Credentials) LoadTLSConfig() (*tls.Config, error) {
	return c.buildTLSConfig(x509.NewCertPool())
}

// LoadTLSConfigWithSystemRoots is LoadTLSConfig, but trusts the system's CAs in addition to CA.
func (c Credentials) LoadTLSConfigWithSystemRoots() (*tls.Config, error) {
	system, _ := x509.SystemCertPool() // nil on a system without any
	return c.buildTLSConfig(cmp.Or(system, x509.NewCertPool()))
}

func (c Credentials) buildTLSConfig(roots *x509.CertPool) (*tls.Config, error) {
	config := &tls.Config{}
	if c.CA != "" {
		text, err := c.readFile("ca", c.CA)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = roots; !roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--%s-ca holds no certificate in PEM form: export one if it is a Java trust store", c.Service)
		}
	}
	if c.Cert == "" && c.Key == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.loadCertificate() }
	_, err := c.loadCertificate()
	return config, err
}

func (c Credentials) loadCertificate() (*tls.Certificate, error) {
	if c.Cert == "" {
		return nil, fmt.Errorf("--%s-key needs --%[1]s-cert", c.Service)
	}
	cert, certErr := c.readFile("cert", c.Cert)
	key, keyErr := c.readFile("key", cmp.Or(c.Key, c.Cert))
	if err := cmp.Or(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("--%s-cert and --%[1]s-key must be a certificate and its key, in PEM form and not encrypted: %w", c.Service, err)
	}
	return &pair, nil
}
