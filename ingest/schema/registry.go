// Package schema finds the schema of each Avro or Protobuf message: in a file, or in a registry.
package schema

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"streamcube/internal/credentials"
	"streamcube/internal/netpolicy"
)

const (
	requestTimeout = 5 * time.Second
	// maxSchemaBytes limits the total size of a schema and its transitive references.
	maxSchemaBytes = 8 << 20
	maxReferences  = 1000
)

var (
	// ErrUnavailable is any failure that does not depend on the requested schema.
	ErrUnavailable = errors.New("cannot use the schema registry")
	// ErrMisconfigured is an ErrUnavailable that a retry cannot resolve.
	ErrMisconfigured = fmt.Errorf("%w", ErrUnavailable)

	errTooLarge = fmt.Errorf("the schema exceeds the limit of %d MiB or %d references", maxSchemaBytes>>20, maxReferences)
)

// Registry is a client of a server that implements the API of Confluent's Schema Registry.
type Registry struct {
	client      *sr.Client
	address     string // without credentials
	urlUserinfo *url.Userinfo
	credentials credentials.Credentials
}

// NewRegistry does not connect yet. Without a user, the password is a bearer token. An address
// without a scheme is https, unless it is on loopback and credentials have no TLS file.
func NewRegistry(address string, registryCredentials credentials.Credentials) (*Registry, error) {
	parsed, err := credentials.ParseURL(address, "https")
	if err != nil {
		return nil, fmt.Errorf("--schema-registry: %w", err)
	}
	if !strings.Contains(address, "://") && !registryCredentials.RequiresTLS() && netpolicy.IsLoopback(parsed.Hostname()) {
		parsed.Scheme = "http"
	}
	if parsed.Scheme != "https" && (parsed.Scheme != "http" || registryCredentials.RequiresTLS()) {
		return nil, errors.New("--schema-registry must start with https://, or with http:// if no flag names a TLS file")
	}
	config, err := registryCredentials.LoadTLSConfig()
	if err != nil {
		return nil, err
	}
	r := &Registry{urlUserinfo: parsed.User, credentials: registryCredentials}
	parsed.User = nil
	r.address = parsed.String()
	probeRequest := &http.Request{URL: parsed, Header: http.Header{}}
	if err := r.setAuthorization(probeRequest); err != nil {
		return nil, err
	}
	if err := r.checkRequest(probeRequest); err != nil {
		return nil, err
	}
	transport := limitedTransport{netpolicy.GuardedTransport{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: requestTimeout},
		Check:     r.checkRequest,
	}}
	r.client, err = sr.NewClient(sr.URLs(r.address), sr.UserAgent("streamcube"), sr.PreReq(r.setAuthorization),
		sr.HTTPClient(&http.Client{Timeout: requestTimeout, Transport: transport}))
	return r, err
}

// checkRequest rejects a request that would expose its credentials. net/http keeps them on a
// redirect within a domain, even from https to http.
func (r *Registry) checkRequest(request *http.Request) error {
	if request.Header.Get("Authorization") == "" && request.URL.User == nil {
		return nil
	}
	return r.credentials.CheckURL(request.URL, "the schema registry's password")
}

func (r *Registry) setAuthorization(request *http.Request) error {
	user := r.credentials.User
	password, err := r.credentials.ReadPassword()
	if user == "" {
		user = r.urlUserinfo.Username()
	}
	if password == "" {
		password, _ = r.urlUserinfo.Password()
	}
	if user != "" {
		request.SetBasicAuth(user, password)
	} else if password != "" {
		request.Header.Set("Authorization", "Bearer "+password)
	}
	return err
}

// Ping checks that the registry responds and accepts the credentials.
func (r *Registry) Ping(ctx context.Context) error {
	_, err := r.client.SupportedTypes(ctx)
	if response, ok := errors.AsType[*sr.ResponseError](err); err == nil || ok && response.StatusCode == http.StatusForbidden {
		return nil // the user may be authorized only for specific subjects
	}
	return r.newUnavailableError(err)
}

// FetchFormat returns the type of schema id as a cube file's `format` value.
func (r *Registry) FetchFormat(ctx context.Context, id int) (string, error) {
	schema, err := r.fetchByID(ctx, id, fmt.Sprint("schema ", id))
	if err != nil {
		return "", err
	}
	return strings.ToLower(schema.Type.String()), nil
}

// fetchByID names the schema as description in its errors. It makes no request for an id beyond
// int32, to which the registry replies with the same plain 404 as a misconfigured proxy.
func (r *Registry) fetchByID(ctx context.Context, id int, description string) (sr.Schema, error) {
	if id < 0 || id > math.MaxInt32 {
		return sr.Schema{}, fmt.Errorf("%s is not in the registry: ids are at most %d", description, math.MaxInt32)
	}
	schema, err := r.client.SchemaByID(ctx, id)
	if err != nil {
		return sr.Schema{}, r.classifyError(err, description)
	}
	return schema, nil
}

// schemaSource is the text of a schema, and the name by which others refer to it.
type schemaSource struct{ name, text string }

// fetchWithReferences returns schema id, which must have expectedType, and its transitive references, in
// dependency order.
func (r *Registry) fetchWithReferences(ctx context.Context, id int, expectedType sr.SchemaType) ([]schemaSource, error) {
	schema, err := r.fetchByID(ctx, id, "it")
	if err != nil {
		return nil, err
	}
	if schema.Schema == "" {
		return nil, r.newUnavailableError(errors.New("the response has no schema"))
	}
	if schema.Type != expectedType {
		return nil, fmt.Errorf("its type is %s, but the cube's format is %s", schema.Type, strings.ToLower(expectedType.String()))
	}
	f := referenceFetcher{Registry: r, seen: map[string]bool{}}
	err = f.addWithReferences(sr.WithParams(ctx, sr.ShowDeleted), fmt.Sprintf("schema-%d", id), schema)
	return f.sources, err
}

type referenceFetcher struct {
	*Registry
	seen       map[string]bool
	totalBytes int
	sources    []schemaSource
}

func (f *referenceFetcher) addWithReferences(ctx context.Context, name string, schema sr.Schema) error {
	if f.totalBytes += len(schema.Schema); f.totalBytes > maxSchemaBytes || len(f.seen) > maxReferences {
		return errTooLarge
	}
	for _, reference := range schema.References {
		if f.seen[reference.Name] {
			continue
		}
		f.seen[reference.Name] = true
		referenced, err := f.client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err != nil {
			return f.classifyError(err, fmt.Sprintf("the referenced version %d of %q", reference.Version, reference.Subject))
		}
		if err := f.addWithReferences(ctx, reference.Name, referenced.Schema); err != nil {
			return err
		}
	}
	f.sources = append(f.sources, schemaSource{name, schema.Schema})
	return nil
}

// classifyError treats a schema as missing only for the registry's own error codes: a plain 404 may come from a proxy.
func (r *Registry) classifyError(err error, description string) error {
	const noSubject, noVersion, noSchema = 40401, 40402, 40403
	if response, ok := errors.AsType[*sr.ResponseError](err); ok {
		switch response.ErrorCode {
		case noSubject, noVersion, noSchema:
			return fmt.Errorf("%s is not in the registry at %s", description, r.address)
		}
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errTooLarge
	}
	return r.newUnavailableError(err)
}

// newUnavailableError omits the response body, which may echo the request's credentials.
func (r *Registry) newUnavailableError(err error) error {
	advice := r.credentials.GetTLSAdvice(err)
	if response, ok := errors.AsType[*sr.ResponseError](err); ok {
		err = fmt.Errorf("HTTP status %d %s", response.StatusCode, http.StatusText(response.StatusCode))
		if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
			advice = r.credentials.GetPasswordAdvice()
		}
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if errors.Is(err, netpolicy.ErrPlaintextSecret) {
		return fmt.Errorf("%w at %s: %w", ErrMisconfigured, r.address, err)
	}
	if advice != "" {
		return fmt.Errorf("%w at %s: %s: %w", ErrMisconfigured, r.address, advice, err)
	}
	return fmt.Errorf("%w at %s: check that it is running, and check --schema-registry: %w", ErrUnavailable, r.address, err)
}

type limitedTransport struct{ http.RoundTripper }

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxSchemaBytes)
	}
	return response, err
}
