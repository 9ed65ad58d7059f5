package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"streamcube/server"
	"streamcube/server/auth"
	"streamcube/server/events"
)

type runCommand struct {
	Files         []string `arg:"" optional:"" name:"cube-file" help:"The cubes to ingest. With none, it only merges and serves."`
	UntilCaughtUp bool     `help:"Exit after reaching the end offsets that the topics had at startup."`
	Listen        string   `placeholder:"HOST:PORT" help:"The HTTP listen address (default: 127.0.0.1:7070, or a free port)."`
	PGListen      string   `name:"pg-listen" placeholder:"HOST:PORT" help:"The listen address for the PostgreSQL protocol, such as 127.0.0.1:5433 (default: disabled)."`
	Token         string   `placeholder:"SECRET" help:"The full-access token. A non-loopback address requires a token and TLS. Pass it in the environment variable."`
	ReadToken     string   `placeholder:"SECRET" help:"The read-only token: it permits queries and status, but not merges or reading rejects."`
	TLSCert       string   `name:"tls-cert" placeholder:"FILE" help:"The PEM server certificate. With it, only TLS connections are accepted."`
	TLSKey        string   `name:"tls-key" placeholder:"FILE" help:"The server certificate's private key."`
	NATS          string   `name:"nats" placeholder:"URL" help:"The NATS server (default: an embedded one on 127.0.0.1:4222, or a free port)."`
	LogJSON       bool     `name:"log-json" help:"Log JSON rather than key=value pairs."`

	Roles server.Roles `enum:"ingest,merge,serve" default:"ingest,merge,serve" placeholder:"ROLE" help:"The roles of this process (default: ${default})."`

	dataLossFlag
	kafkaFlags
	natsFlags
}

func (c *runCommand) Validate() error {
	switch err := events.CheckURL(c.NATS); {
	case err != nil:
		return usageError("--nats: " + err.Error())
	case len(c.Files) > 0 && len(c.Brokers) == 0:
		return errNoBrokers
	case len(c.Files) > 0 && !c.Roles.HasAny(server.RoleIngest):
		return usageError("cube files require the role ingest: the other roles apply to every cube in the catalog")
	case len(c.Files) == 0 && !c.Roles.HasAny(server.RoleMerge, server.RoleServe):
		return usageError("--roles ingest needs a cube file")
	case c.PGListen != "" && !c.Roles.HasAny(server.RoleServe):
		return usageError("--pg-listen needs the role serve")
	case len(c.Files) == 0 && c.UntilCaughtUp:
		return usageError("--until-caught-up needs a cube file")
	}
	return nil
}

func (c *runCommand) Run(ctx context.Context, a *app) error {
	cluster, err := c.newClusterConfig(a.network)
	if err != nil {
		return err
	}
	policy, err := auth.LoadPolicy(c.Token, c.ReadToken, c.TLSCert, c.TLSKey)
	if err != nil {
		return err
	}
	policy.Network = a.network
	natsLogin, err := c.newNATSLogin(c.NATS, a.network)
	if err != nil {
		return err
	}
	config := server.Config{
		Dir: a.dataDirectory, CatalogOptions: a.catalogOptions, Roles: c.Roles, Memory: a.memory, Log: c.newLogger(a),
		Kafka: cluster, UntilCaughtUp: c.UntilCaughtUp,
		Access: policy, HTTPAddress: c.Listen, PostgreSQLAddress: c.PGListen,
		NATSURL: c.NATS, NATSPort: events.DefaultPort, NATSLogin: natsLogin,
	}
	config.CubeFiles, config.AllowDataLoss = c.Files, c.AllowDataLoss
	config.CatalogOptions.OnCreate = func(dir string) { config.Log.Info("created the data directory", "path", getAbsolutePath(dir)) }
	reloadSignals := make(chan os.Signal, 1)
	signal.Notify(reloadSignals, syscall.SIGHUP)
	defer close(reloadSignals)
	defer signal.Stop(reloadSignals)
	d, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	defer d.Close()
	go func() {
		for range reloadSignals {
			d.ReloadCubeFiles()
		}
	}()
	return d.Run(ctx)
}

func (c *runCommand) newLogger(a *app) *slog.Logger {
	if c.LogJSON {
		return slog.New(slog.NewJSONHandler(a.stderr, nil))
	}
	return slog.New(slog.NewTextHandler(a.stderr, nil))
}
