package storage

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"streamcube/internal/netpolicy"
)

const fileScheme = "file://"

// ParseAddress parses an s3:// or file:// URL. It returns the address for Open: the S3 URL with its endpoint, or
// an absolute path. Its errors omit text, which might contain a secret.
func ParseAddress(text string) (string, error) {
	if !strings.HasPrefix(text, fileScheme) {
		address, err := ParseS3(text)
		return address.String(), err
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host != "" || !filepath.IsAbs(parsed.Path) || strings.Contains(parsed.Path, "?") || parsed.RawQuery+parsed.Fragment != "" {
		return "", errors.New("invalid store URL: expected file:// and an absolute path, such as file:///srv/streamcube")
	}
	return filepath.Clean(parsed.Path), nil
}

// IsSameLocation compares two addresses, ignoring their endpoints, which may differ between machines.
func IsSameLocation(a, b string) bool {
	a, _, _ = strings.Cut(a, "?")
	b, _, _ = strings.Cut(b, "?")
	return a == b
}

// IsDirectory reports whether an address is a path.
func IsDirectory(address string) bool { return !strings.HasPrefix(address, "s3://") }

// RemoteOptions configure a store that is not a directory.
type RemoteOptions struct {
	LocalDirectory string // for scratch files and the cache
	CacheBytes     int64
	Network        netpolicy.Policy
	// Ping makes Open fail if the store cannot be used.
	Ping bool
}

// Open returns the store at a path, or at an address from ParseAddress.
func Open(ctx context.Context, address string, options RemoteOptions) (Store, error) {
	if IsDirectory(address) {
		return NewDisk(address), nil
	}
	parsed, err := ParseS3(address)
	if err != nil {
		return nil, err
	}
	bucket, err := NewS3(parsed, options.LocalDirectory, options.CacheBytes, options.Network)
	if err == nil && options.Ping {
		err = bucket.Ping(ctx)
	}
	return bucket, err
}
