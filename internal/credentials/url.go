package credentials

import (
	"fmt"
	"net/url"
	"strings"
)

// ParseURL parses a server's URL, with scheme as the default. It rejects a password with an unescaped /, ? or #,
// part of which would be parsed as the host and appear in messages.
func ParseURL(text, scheme string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = scheme + "://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return nil, fmt.Errorf("expected a URL such as %s://host:port, with special characters in its password %%-encoded", scheme)
	}
	return parsed, nil
}

// CheckURL returns an error unless the secret with secretName may be sent to an HTTP URL.
func (c Credentials) CheckURL(target *url.URL, secretName string) error {
	if target.Scheme == "https" {
		return nil
	}
	return c.Network.CheckPlaintext(target.Hostname(), secretName, "use https://")
}
