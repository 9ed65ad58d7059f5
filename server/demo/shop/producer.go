package shop

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Producer sends numbered orders to a topic, each exactly once, and retries through broker outages.
type Producer struct {
	// NewEvent encodes the order with the given number. To send other events, replace it before the first send.
	NewEvent func(number int64, timestamp time.Time) []byte

	client     *kgo.Client
	sentCount  atomic.Int64
	firstError atomic.Pointer[error]
}

// NewProducer returns a producer whose first order has the number 0.
func NewProducer(brokers []string, topic string) (*Producer, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.DefaultProduceTopic(topic),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.MaxBufferedRecords(100_000), kgo.UnknownTopicRetries(-1))
	event := func(number int64, timestamp time.Time) []byte { return NewOrder(number, timestamp).EncodeJSON() }
	return &Producer{NewEvent: event, client: client}, err
}

// GetSentCount returns the number of orders passed to the client. It is safe for concurrent use.
func (p *Producer) GetSentCount() int64 { return p.sentCount.Load() }

// SendOrders sends the next orderCount orders, each with timestamp.
func (p *Producer) SendOrders(orderCount int64, timestamp time.Time) {
	callback := p.recordError
	for range orderCount {
		p.client.Produce(context.Background(), &kgo.Record{Value: p.NewEvent(p.sentCount.Add(1)-1, timestamp)}, callback)
	}
}

// SendRaw sends value as a record. It is safe for concurrent use.
func (p *Producer) SendRaw(value []byte) {
	p.client.Produce(context.Background(), &kgo.Record{Value: value}, p.recordError)
}

func (p *Producer) recordError(_ *kgo.Record, err error) {
	if err != nil {
		failure := err // so that only a failure is moved to the heap
		p.firstError.CompareAndSwap(nil, &failure)
	}
}

// Run sends ordersPerSecond until ctx ends.
func (p *Producer) Run(ctx context.Context, ordersPerSecond int) {
	startTime, initialCount := time.Now(), p.GetSentCount()
	for ticks := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-ticks:
			targetCount := initialCount + int64(time.Since(startTime).Seconds()*float64(ordersPerSecond))
			p.SendOrders(targetCount-p.GetSentCount(), time.Now())
		case <-ctx.Done():
			return
		}
	}
}

// Flush waits until the broker has acknowledged every order, and returns the first produce error.
func (p *Producer) Flush(ctx context.Context) error {
	err := p.client.Flush(ctx)
	if failure := p.firstError.Load(); failure != nil {
		return *failure
	}
	return err
}

// Close discards the orders that the broker has not acknowledged.
func (p *Producer) Close() { p.client.Close() }
