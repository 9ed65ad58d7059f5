// Command orders creates a Kafka topic, and produces generated orders to it until it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/server/demo/shop"
)

const (
	topic          = "orders"
	partitionCount = 6
)

func main() {
	broker := flag.String("broker", "127.0.0.1:9092", "the address of a Kafka broker")
	rate := flag.Int("rate", 10_000, "orders per second")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := produceOrders(ctx, *broker, *rate); err != nil {
		log.Fatal(err)
	}
}

func produceOrders(ctx context.Context, broker string, rate int) error {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(broker))
	if err != nil {
		return err
	}
	defer admin.Close()
	if _, err := admin.CreateTopic(ctx, partitionCount, -1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	producer, err := shop.NewProducer([]string{broker}, topic)
	if err != nil {
		return err
	}
	defer producer.Close()
	producer.Run(ctx, rate)
	return nil
}
