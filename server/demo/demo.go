// Package demo runs a Kafka-protocol broker, an order generator, NATS and the daemon in one process, and displays
// their activity.
package demo

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/twmb/franz-go/pkg/kfake"

	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/ingest/kafka"
	"streamcube/internal/memory"
	"streamcube/server"
	"streamcube/server/demo/shop"
	"streamcube/server/events"
)

const (
	topic           = "orders"
	partitionCount  = 2
	ordersPerSecond = 10_000
	// batchInterval is short, so that the first merge comes within ten seconds.
	batchInterval = 500 * time.Millisecond
)

// Options holds the demo's settings.
type Options struct {
	Memory *memory.Budget
	Output io.Writer
	// Program is the command that starts streamcube, for use in the suggested commands.
	Program string
}

// demo holds the running components.
type demo struct {
	Options
	dir    string
	broker *kfake.Cluster
	nats   *events.Server
	daemon *server.Daemon
}

// Run runs the demo until ctx ends. Its data is in a temporary directory, which it deletes before it returns.
func Run(ctx context.Context, options Options) (err error) {
	d := &demo{Options: options}
	if d.dir, err = os.MkdirTemp("", "streamcube-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	if d.broker, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitionCount, topic)); err != nil {
		return err
	}
	defer d.broker.Close()
	if d.nats, err = events.StartServer(filepath.Join(d.dir, "nats"), 0); err != nil {
		return err
	}
	defer d.nats.Stop()
	if d.daemon, err = d.openDaemon(ctx); err != nil {
		return err
	}
	defer d.daemon.Close()
	return d.run(ctx)
}

func (d *demo) openDaemon(ctx context.Context) (*server.Daemon, error) {
	file, text := filepath.Join(d.dir, "shop.yaml"), []byte(shop.FormatCubeFile(topic, batchInterval, "count(distinct customer)"))
	c, err := cubefile.Parse(file, text)
	if err = errors.Join(err, os.WriteFile(file, text, 0o600)); err != nil {
		return nil, err
	}
	return server.Open(ctx, server.Config{
		Dir: d.dir, Memory: d.Memory, Log: slog.New(slog.DiscardHandler),
		Cubes: []*cube.Cube{c}, Kafka: kafka.Cluster{Brokers: d.broker.ListenAddrs()},
		HTTPAddress: "127.0.0.1:0", NATSURL: d.nats.GetURL(),
	})
}

func (d *demo) run(ctx context.Context) error {
	producer, err := shop.NewProducer(d.broker.ListenAddrs(), topic)
	if err != nil {
		return err
	}
	defer producer.Close()
	conn, err := nats.Connect(d.nats.GetURL())
	if err != nil {
		return err
	}
	defer conn.Close()
	messages := make(chan *nats.Msg, 256)
	if _, err := conn.ChanSubscribe(events.EventSubjects, messages); err != nil {
		return err
	}

	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	workers.Go(func() { sendOrders(ctx, producer) })
	workers.Go(func() { sendInvalidOrders(ctx, producer) })
	workers.Go(func() { _ = d.daemon.Run(ctx) }) // it fails only with UntilCaughtUp
	return d.runDisplay(ctx, messages)
}

// runDisplay updates the display with each event.
func (d *demo) runDisplay(ctx context.Context, messages <-chan *nats.Msg) error {
	v := &view{consoleURL: d.daemon.GetURL() + "/", suggestions: d.formatSuggestions()}
	display := newDisplay(d.Output)
	defer display.close()
	for {
		display.drawView(v)
		select {
		case <-ctx.Done():
			return nil
		case event := <-messages:
			if err := errors.Join(v.refreshState(ctx, d, event.Data), d.trimTopic(ctx)); err != nil && ctx.Err() == nil {
				return err
			}
		}
	}
}

// trimTopic deletes the committed records, since the broker stores them in memory.
func (d *demo) trimTopic(ctx context.Context) error {
	positions, err := d.daemon.Catalog.Checkpoints.GetPositions(ctx, "shop")
	for p, at := range positions {
		err = errors.Join(err, d.broker.DeleteRecords(p.Topic, p.Index, at.Offset))
	}
	return err
}
