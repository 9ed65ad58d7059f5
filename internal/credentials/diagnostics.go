package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
)

// GetTLSAdvice describes the cause of a TLS error, and the setting to correct. It returns "" for any other error.
func (c Credentials) GetTLSAdvice(err error) string {
	networkErr, _ := errors.AsType[*net.OpError](err)
	switch {
	case hasErrorType[x509.HostnameError](err):
		return "the server's certificate is for another host: connect with a host name that it lists"
	case hasErrorType[x509.UnknownAuthorityError](err):
		return fmt.Sprintf("the server's certificate is not from a trusted authority: pass its CA as --%s-ca", c.Service)
	case hasErrorType[*tls.CertificateVerificationError](err):
		return "the server's certificate is not valid"
	case hasErrorType[tls.RecordHeaderError](err):
		return "the server does not use TLS on this port"
	case networkErr != nil && networkErr.Op == "remote error": // how crypto/tls reports an alert
		return c.GetCertificateAdvice()
	}
	return ""
}

// GetCertificateAdvice names the flags to correct after a server has rejected the client's TLS handshake.
func (c Credentials) GetCertificateAdvice() string {
	if c.Cert == "" {
		return fmt.Sprintf("the server requires a client certificate: pass --%s-cert and --%[1]s-key", c.Service)
	}
	return fmt.Sprintf("the server refuses the client certificate: check --%s-cert", c.Service)
}

// GetPasswordAdvice names the settings to correct after a server has rejected the password or token.
func (c Credentials) GetPasswordAdvice() string {
	secret := c.GetPasswordVariable()
	if c.PasswordFile != "" {
		secret = "--" + c.Service + "-password-file"
	}
	return fmt.Sprintf("the server refuses the credentials: check --%s-user and %s", c.Service, secret)
}

// IsDisconnect reports whether the peer closed the connection during a read or write.
func IsDisconnect(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

func hasErrorType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
