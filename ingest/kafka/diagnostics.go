package kafka

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"streamcube/internal/credentials"
)

// annotateCredentialError adds advice to err if a request on an established client failed because of the
// credentials, which may have expired.
func (c Cluster) annotateCredentialError(err error) error {
	if c.getAdvice(err) != "" && !credentials.IsDisconnect(err) { // a restarting broker also closes connections
		return c.annotateConnectionError(err)
	}
	return err
}

// annotateConnectionError adds the broker addresses, and the setting to correct, to the error of a first request.
func (c Cluster) annotateConnectionError(err error) error {
	if tokenErr, ok := errors.AsType[*tokenError](err); ok {
		return tokenErr
	}
	if advice := c.getAdvice(err); advice != "" {
		return fmt.Errorf("cannot use Kafka at %s: %s: %w", c, advice, err)
	}
	return fmt.Errorf("no Kafka broker responds at %s: check --brokers, or raise --kafka-timeout: %w", c, err)
}

func (c Cluster) getAdvice(err error) string {
	switch tlsAdvice := c.Credentials.GetTLSAdvice(err); {
	case tlsAdvice != "":
		return tlsAdvice
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return c.Credentials.GetPasswordAdvice()
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return "the broker does not offer " + c.SASL.Mechanism + ": check --kafka-sasl"
	case errors.Is(err, kerr.IllegalSaslState):
		return "the broker does not use SASL on this port: omit --kafka-sasl"
	case strings.Contains(err.Error(), "tls alert"): // the client has no type for it
		return "the broker requires TLS: add --kafka-tls, or --kafka-ca"
	case credentials.IsDisconnect(err):
		return c.getDisconnectAdvice(err)
	}
	return ""
}

// getDisconnectAdvice lists the likely reasons why a broker closed a connection without a response.
func (c Cluster) getDisconnectAdvice(err error) string {
	if c.usesTLS() && strings.Contains(err.Error(), "dial") { // the client also reports a failed handshake as "dial"
		return "the broker does not use TLS on this port"
	}
	requirement := "TLS (--kafka-tls)"
	if c.usesTLS() {
		requirement = "a trusted client certificate (--kafka-cert)"
	}
	if c.SASL.Mechanism == "" {
		requirement = "SASL (--kafka-sasl), or " + requirement
	}
	return "the broker closed the connection, and probably requires " + requirement
}
