package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"streamcube/ingest/kafka"
	"streamcube/ingest/schema"
	"streamcube/internal/credentials"
	"streamcube/internal/netpolicy"
	"streamcube/server/events"
)

// credentialFlags configure the credentials of one service. There is no password flag, because other users can read
// a process's command line.
type credentialFlags struct {
	CA           string `name:"ca" placeholder:"FILE" help:"PEM CA certificates to trust instead of the system's. Enables TLS."`
	Cert         string `placeholder:"FILE" help:"The PEM client certificate for mutual TLS."`
	Key          string `placeholder:"FILE" help:"The client certificate's private key, unless the certificate file contains it."`
	User         string `placeholder:"NAME" help:"The user name."`
	PasswordFile string `placeholder:"FILE" help:"A file that contains the password or token. Alternatively, set STREAMCUBE_${service}_PASSWORD."`
}

func (f credentialFlags) newCredentials(service string, network netpolicy.Policy) credentials.Credentials {
	return credentials.Credentials{Service: service, CA: f.CA, Cert: f.Cert, Key: f.Key, User: f.User, PasswordFile: f.PasswordFile, Network: network}
}

const errNoBrokers = usageError("--brokers is required, such as --brokers localhost:9092")

// kafkaFlags configure the connections to Kafka and the schema registry.
type kafkaFlags struct {
	Brokers     []string        `group:"Kafka" placeholder:"HOST:PORT" help:"Kafka's brokers, separated by commas."`
	KafkaTLS    bool            `group:"Kafka" name:"kafka-tls" help:"Connect with TLS."`
	KafkaSASL   string          `group:"Kafka" name:"kafka-sasl" placeholder:"MECHANISM" help:"plain, scram-sha-256, scram-sha-512 or oauthbearer."`
	Kafka       credentialFlags `group:"Kafka" embed:"" prefix:"kafka-" set:"service=KAFKA"`
	OAuthURL    string          `group:"Kafka" name:"kafka-oauth-url" placeholder:"URL" help:"The OAuth token endpoint. The user and password are the client ID and secret."`
	OAuthScopes []string        `group:"Kafka" name:"kafka-oauth-scope" placeholder:"SCOPE" help:"The OAuth scopes to request."`

	KafkaTimeout time.Duration `group:"Kafka" default:"5s" placeholder:"DURATION" help:"The timeout of a metadata or offset request, including connecting (default: ${default})."`

	registryFlags
}

func (f *kafkaFlags) newClusterConfig(network netpolicy.Policy) (kafka.Cluster, error) {
	if slices.ContainsFunc(f.Brokers, func(broker string) bool { return strings.ContainsAny(broker, "@/") }) {
		return kafka.Cluster{}, usageError("--brokers accepts only HOST:PORT: configure TLS and credentials with the --kafka-* flags")
	}
	sasl := kafka.SASL{Mechanism: strings.ToLower(f.KafkaSASL), Scopes: f.OAuthScopes}
	if f.OAuthURL != "" {
		parsed, err := credentials.ParseURL(f.OAuthURL, "https")
		if err != nil || parsed.User != nil {
			return kafka.Cluster{}, usageError("--kafka-oauth-url must be a valid URL without credentials")
		}
		sasl.TokenURL = parsed.String()
	}
	registry, err := f.newRegistry(network)
	c := kafka.Cluster{Brokers: f.Brokers, TLS: f.KafkaTLS, Credentials: f.Kafka.newCredentials("kafka", network), SASL: sasl, Registry: registry, Timeout: f.KafkaTimeout}
	return c, asUsageError(cmp.Or(err, c.CheckSettings()))
}

type registryFlags struct {
	SchemaRegistry string          `group:"Schema registry" placeholder:"URL" help:"The schema registry for Avro and Protobuf messages."`
	Registry       credentialFlags `group:"Schema registry" embed:"" prefix:"schema-registry-" set:"service=SCHEMA_REGISTRY"`
}

// newRegistry returns nil if --schema-registry is not set.
func (f *registryFlags) newRegistry(network netpolicy.Policy) (*schema.Registry, error) {
	if f.SchemaRegistry == "" {
		return nil, nil
	}
	credentials := f.Registry.newCredentials("schema-registry", network)
	registry, err := schema.NewRegistry(f.SchemaRegistry, credentials)
	return registry, asUsageError(cmp.Or(err, credentials.CheckFiles()))
}

// natsFlags configure authentication to the server that --nats specifies.
type natsFlags struct {
	NATSLogin credentialFlags `group:"NATS" embed:"" prefix:"nats-" set:"service=NATS"`
	NATSCreds string          `group:"NATS" name:"nats-creds" placeholder:"FILE" help:"A .creds file, with a user's JWT and key."`
}

func (f *natsFlags) newNATSLogin(url string, network netpolicy.Policy) (events.Login, error) {
	if url == "" && *f != (natsFlags{}) {
		return events.Login{}, usageError("the --nats-* flags do not apply to the embedded server: add --nats URL")
	}
	l := events.Login{Credentials: f.NATSLogin.newCredentials("nats", network), CredsFile: f.NATSCreds}
	return l, asUsageError(l.CheckSettings(url))
}

func asUsageError(err error) error {
	if err == nil {
		return nil
	}
	return usageError(err.Error())
}
