// Package kafka ingests a cube's topics exactly once.
//
// Read positions come only from the catalog. If Kafka has deleted or truncated records at a position, or a topic
// was recreated, the cube stops until an operator resumes it.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/ingest/schema"
	"streamcube/internal/credentials"
)

const (
	// DefaultTimeout is short, so that a wrong address is reported soon.
	DefaultTimeout = 5 * time.Second
	// metadataMinAge is how long the client caches metadata. Its default would delay the discovery of new
	// partitions.
	metadataMinAge = 100 * time.Millisecond
)

// Cluster holds the connection settings for Kafka.
type Cluster struct {
	Brokers     []string // host:port
	TLS         bool     // implied by the credentials' files
	Credentials credentials.Credentials
	SASL        SASL
	Registry    *schema.Registry // nil if there is none
	Timeout     time.Duration    // of a metadata or offset request, with its connection; 0 for DefaultTimeout
}

func (c Cluster) String() string { return strings.Join(c.Brokers, ",") }

func (c Cluster) getTimeout() time.Duration { return cmp.Or(c.Timeout, DefaultTimeout) }

// CheckSettings returns an error if the settings are incomplete or would expose a secret. It makes no connection.
func (c Cluster) CheckSettings() error {
	err := cmp.Or(c.Credentials.CheckFiles(), c.SASL.checkSettings(c.Credentials))
	for _, address := range c.Brokers {
		err = cmp.Or(err, c.checkBroker(address))
	}
	return err
}

// checkBroker returns an error if a SASL login at address would expose the secret.
func (c Cluster) checkBroker(address string) error {
	if c.usesTLS() || !c.SASL.exposesSecret() {
		return nil
	}
	host := (&url.URL{Host: address}).Hostname()
	return c.Credentials.Network.CheckPlaintext(host, "the Kafka password or token", "add --kafka-tls or --kafka-ca")
}

// dialPlaintext applies checkBroker to the addresses that brokers advertise, too.
func (c Cluster) dialPlaintext(ctx context.Context, network, address string) (net.Conn, error) {
	if err := c.checkBroker(address); err != nil {
		return nil, err
	}
	return (&net.Dialer{Timeout: c.getTimeout() / 2}).DialContext(ctx, network, address)
}

// Ping checks that a broker responds and accepts the credentials. Its error names the setting to correct.
func (c Cluster) Ping(ctx context.Context) error {
	_, err := c.findResponsiveSeed(ctx)
	return err
}

// findResponsiveSeed pings all Brokers concurrently, and returns the first that responds.
func (c Cluster) findResponsiveSeed(ctx context.Context) (string, error) {
	if len(c.Brokers) == 0 {
		return "", errors.New("--brokers has no address")
	}
	var pings sync.WaitGroup
	defer pings.Wait()
	ctx, cancel := context.WithTimeout(ctx, c.getTimeout())
	defer cancel()
	errs, finished := make([]error, len(c.Brokers)), make(chan int, len(c.Brokers))
	for i, address := range c.Brokers {
		client, err := c.withSeed(address).Connect(kgo.WithContext(ctx))
		if err != nil {
			return "", err
		}
		pings.Go(func() {
			defer client.Close()
			errs[i] = client.Ping(ctx)
			finished <- i
		})
	}
	for range c.Brokers {
		if i := <-finished; errs[i] == nil {
			return c.Brokers[i], nil
		}
	}
	// A broker's own error identifies the cause better than another's timeout.
	return "", c.annotateConnectionError(errs[max(0, slices.IndexFunc(errs, func(err error) bool { return c.getAdvice(err) != "" }))])
}

func (c Cluster) withSeed(address string) Cluster {
	c.Brokers = []string{address}
	return c
}

// selectSeed returns the cluster with one responsive seed, or else unchanged and an error. A
// client sends requests to each of its seeds in turn, so one that hangs would make them time out.
func (c Cluster) selectSeed(ctx context.Context) (Cluster, error) {
	if len(c.Brokers) == 1 {
		return c, nil
	}
	address, err := c.findResponsiveSeed(ctx)
	if err != nil {
		return c, err
	}
	return c.withSeed(address), nil
}

// Connect returns a client, which dials only once it is used.
func (c Cluster) Connect(options ...kgo.Opt) (*kgo.Client, error) {
	if c.usesTLS() {
		config, err := c.Credentials.LoadTLSConfig()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	} else {
		options = append(options, kgo.Dialer(c.dialPlaintext))
	}
	if c.SASL.Mechanism != "" {
		c.SASL.tokenTimeout = c.getTimeout() / 2
		mechanism, err := c.SASL.newMechanism(c.Credentials)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID("streamcube"),
		kgo.DialTimeout(c.getTimeout()/2),
		kgo.RequestTimeoutOverhead(2*c.getTimeout()),
		kgo.MetadataMinAge(metadataMinAge),
		kgo.DisableClientMetrics())...)
	if err != nil {
		return nil, fmt.Errorf("check --brokers %s and --kafka-timeout: %w", c, err)
	}
	return client, nil
}

// adminClient is a client for metadata and offset requests, each of which must end within timeout.
type adminClient struct {
	*kgo.Client
	timeout time.Duration
}

func (c Cluster) connectAdmin(options ...kgo.Opt) (adminClient, error) {
	client, err := c.Connect(options...)
	return adminClient{client, c.getTimeout()}, err
}

func (c Cluster) usesTLS() bool { return c.TLS || c.Credentials.RequiresTLS() }
