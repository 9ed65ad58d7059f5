package storage

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"streamcube/internal/netpolicy"
)

// S3Address is a bucket, a key prefix and an endpoint. It contains no secret.
type S3Address struct {
	bucket, prefix string   // a prefix that is not empty ends in a slash
	endpoint       *url.URL // nil for Amazon's
}

// ParseS3 parses s3://BUCKET/PREFIX?endpoint=URL. The endpoint defaults to the one in the environment, then to
// Amazon's. Its errors omit text, which might contain a secret.
func ParseS3(text string) (S3Address, error) {
	u, err := url.Parse(text)
	if strings.Contains(text, "@") {
		return S3Address{}, errors.New("the store URL must not contain credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if err != nil || u.Scheme != "s3" || s3utils.CheckValidBucketNameStrict(u.Host) != nil {
		return S3Address{}, errors.New("invalid store URL: expected s3://BUCKET/PREFIX, with ?endpoint=https://HOST:PORT for a server other than Amazon S3")
	}
	address := S3Address{bucket: u.Host, prefix: strings.TrimLeft(strings.TrimRight(u.Path, "/")+"/", "/")}
	parameters, err := url.ParseQuery(u.RawQuery)
	endpoint := cmp.Or(parameters.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	if parameters.Del("endpoint"); err != nil || len(parameters) > 0 {
		return S3Address{}, errors.New("invalid store URL: the only supported query parameter is endpoint")
	}
	if endpoint != "" {
		address.endpoint, err = parseEndpoint(endpoint)
	}
	return address, err
}

func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.String() != u.Scheme+"://"+u.Host {
		return nil, errors.New("invalid S3 endpoint: expected https://HOST:PORT or http://HOST:PORT")
	}
	return u, nil
}

// FormatLocation returns the URL without the endpoint, which may differ from one machine to another.
func (a S3Address) FormatLocation() string { return "s3://" + a.bucket + "/" + a.prefix }

// String returns the URL in the form that ParseS3 accepts.
func (a S3Address) String() string {
	u := url.URL{Scheme: "s3", Host: a.bucket, Path: "/" + a.prefix}
	if a.endpoint != nil {
		u.RawQuery = "endpoint=" + a.endpoint.String()
	}
	return u.String()
}

func (a S3Address) newClient(network netpolicy.Policy) (*minio.Core, error) {
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	// Instance and pod roles are valid only at Amazon's endpoint.
	if a.endpoint == nil && !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		providers = append(providers, &credentials.IAM{})
	}
	endpoint := cmp.Or(a.endpoint, &url.URL{Scheme: "https", Host: "s3.amazonaws.com"})
	return minio.NewCore(endpoint.Host, &minio.Options{
		Creds:  credentials.New(guardedChain{&credentials.Chain{Providers: providers}, endpoint, network}),
		Secure: endpoint.Scheme == "https",
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
}

// guardedChain withholds credentials that a request to endpoint would expose. A request carries
// only a signature by the secret key, but the session token itself.
type guardedChain struct {
	*credentials.Chain
	endpoint *url.URL
	network  netpolicy.Policy
}

func (g guardedChain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := g.Chain.RetrieveWithCredContext(cc)
	if err == nil && value.SessionToken != "" && g.endpoint.Scheme != "https" {
		err = g.network.CheckPlaintext(g.endpoint.Hostname(), "the AWS session token", "use an https:// endpoint")
	}
	return value, err
}
