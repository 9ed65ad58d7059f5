package main

import (
	"context"
	"crypto/rand"
	"log"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/server/demo/shop"
)

const partitionCount = 4

// broker is an Apache Kafka process that the benchmark starts. Its topics are kept in the cache.
type broker struct {
	server
	address string
	admin   *kadm.Client
}

func (b *bench) ensureBroker() *broker {
	if b.broker == nil {
		log.Println("starting Kafka")
		port := findFreePortPair()
		s := b.startServer("Kafka Server started", filepath.Join(b.moduleDirectory, "compose", "kafka"), strconv.Itoa(port), filepath.Join(b.Cache, "kafka"))
		b.broker = &broker{s, formatLoopbackAddress(port), must(kadm.NewOptClient(kgo.SeedBrokers(formatLoopbackAddress(port))))}
	}
	return b.broker
}

func (b *bench) stopKafka() {
	if b.broker != nil {
		b.broker.admin.Close()
		b.broker.Stop()
	}
}

// ensureTopic returns the name of a topic that holds the events, compressed with LZ4.
func (b *bench) ensureTopic(e eventSet) string {
	k := b.ensureBroker()
	topicNameFile := b.ensureCached(e.getCacheKey()+".topic", func(path string) {
		f := k.newTopicProducer(e, 0)
		defer f.Close()
		f.SendOrders(e.count, time.Time{})
		abortOnError(f.Flush(context.Background()))
		writeFile(path, f.topic)
	})
	return readFile(topicNameFile)
}

// topicProducer is a new topic, and its producer.
type topicProducer struct {
	*shop.Producer
	topic string
}

// newTopicProducer creates a topic, and returns a producer of the events starting at index from.
func (k *broker) newTopicProducer(e eventSet, from int64) topicProducer {
	topic := "bench-" + rand.Text()
	must(k.admin.CreateTopic(context.Background(), partitionCount, 1, map[string]*string{"retention.ms": new("-1")}, topic))
	producer := must(shop.NewProducer([]string{k.address}, topic))
	producer.NewEvent = func(index int64, _ time.Time) []byte { return e.appendEvent(make([]byte, 0, 320), from+index) }
	return topicProducer{producer, topic}
}

func (k *broker) deleteTopic(f topicProducer) {
	f.Close()
	must(k.admin.DeleteTopic(context.Background(), f.topic))
}

// produceDuring sends rate events per second while work runs, and returns the actual rate.
func (f topicProducer) produceDuring(rate int64, work func()) float64 {
	ctx, stop := context.WithCancel(context.Background())
	stopped, startTime, initialCount := make(chan struct{}), time.Now(), f.GetSentCount()
	go func() {
		f.Run(ctx, int(rate))
		close(stopped)
	}()
	defer func() { stop(); <-stopped }()
	work()
	return float64(f.GetSentCount()-initialCount) / time.Since(startTime).Seconds()
}

func (f topicProducer) formatTopicsSetting() string { return "topics: [" + f.topic + "]" }
