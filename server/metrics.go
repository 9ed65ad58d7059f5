package server

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"streamcube/catalog"
	"streamcube/internal/memory"
)

// statusLister returns the status of every cube.
type statusLister interface {
	ListAll(ctx context.Context) ([]catalog.Status, error)
}

// metrics is the daemon's Prometheus registry. Cube metrics are read from the catalog at each scrape, so they
// persist across restarts and agree with `streamcube status`.
type metrics struct {
	statuses      statusLister
	registry      *prometheus.Registry
	stepDurations *prometheus.HistogramVec
}

func newMetrics(statuses statusLister, memory *memory.Budget) *metrics {
	m := &metrics{statuses: statuses, registry: prometheus.NewRegistry()}
	m.stepDurations = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "streamcube_build_step_seconds", Help: "Duration of each step of a segment build.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"cube", "step"})
	memoryBudget := prometheus.NewGauge(prometheus.GaugeOpts{Name: "streamcube_memory_budget_bytes", Help: "The value of --memory."})
	memoryBudget.Set(float64(memory.Total))
	m.registry.MustRegister(m, m.stepDurations, memoryBudget,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) newHandler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) observeEdit(e catalog.Edit) {
	for _, segment := range e.Add {
		for _, step := range segment.Steps {
			m.stepDurations.WithLabelValues(e.Definition.Name, step.Name).Observe(step.Duration.Seconds())
		}
	}
}

// cubeMetric is a metric with a value for each cube.
type cubeMetric struct {
	desc      *prometheus.Desc
	valueType prometheus.ValueType
	getValue  func(catalog.Status) int64
}

func newCounter(name, help string, getValue func(catalog.Status) int64) cubeMetric {
	return cubeMetric{newDescriptor(name+"_total", help), prometheus.CounterValue, getValue}
}

func newGauge(name, help string, getValue func(catalog.Status) int64) cubeMetric {
	return cubeMetric{newDescriptor(name, help), prometheus.GaugeValue, getValue}
}

func newDescriptor(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("streamcube_"+name, help, append([]string{"cube"}, labels...), nil)
}

var cubeMetrics = []cubeMetric{
	newCounter("records_read", "Records read.", func(s catalog.Status) int64 { return s.Read }),
	newCounter("records_kept", "Records that became events of the cube.", func(s catalog.Status) int64 { return s.Kept }),
	newCounter("records_filtered", "Valid records that were excluded from the cube.", func(s catalog.Status) int64 { return s.Filtered }),
	newCounter("records_expired", "Filtered records that were past retention.", func(s catalog.Status) int64 { return s.Expired }),
	newCounter("records_unmatched", "Filtered records for which an inner join had no row.", func(s catalog.Status) int64 { return s.Unmatched }),
	newCounter("records_tombstones", "Records without a value.", func(s catalog.Status) int64 { return s.Tombstones }),
	newGauge("records_rejected", "Invalid records. A replay decreases it.", func(s catalog.Status) int64 { return s.Rejected }),
	newGauge("reject_bytes", "Stored size of the rejects, which --reject-limit bounds.", func(s catalog.Status) int64 { return s.RejectBytes }),
	newGauge("lag_offsets", "Offsets in Kafka that are not yet committed.", func(s catalog.Status) int64 { return s.Lag }),
	newGauge("segments", "Segments that queries read.", func(s catalog.Status) int64 { return int64(s.SegmentCount) }),
	newGauge("stored_bytes", "Size of the segments and dictionaries.", func(s catalog.Status) int64 { return s.Bytes }),
	newGauge("merge_backlog_jobs", "Unfinished merge jobs.", func(s catalog.Status) int64 { return int64(s.MergeBacklog) }),
	newGauge("dictionary_values", "Values in the global dictionaries.", func(s catalog.Status) int64 { return s.DictionaryValueCount }),
	newGauge("unsent_events", "Events in the outbox, not yet published to NATS.", func(s catalog.Status) int64 { return s.UnsentEventCount }),
	newCounter("events_expired", "Events deleted before they were published to NATS.", func(s catalog.Status) int64 { return s.ExpiredEventCount }),
	newGauge("problems", "Problems that `streamcube status` lists.", func(s catalog.Status) int64 { return int64(len(s.Problems)) }),
}

var (
	freshnessDesc     = newDescriptor("freshness_seconds", "Time since the last commit.")
	missingValuesDesc = newDescriptor("missing_values_total", "Events that had no value for a column.", "column")
	roundedValuesDesc = newDescriptor("rounded_values_total", "Values that a decimal column's scale rounded.", "column")
)

// Describe and Collect implement prometheus.Collector for the cube metrics.
func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- freshnessDesc
	descriptions <- missingValuesDesc
	descriptions <- roundedValuesDesc
	for _, metric := range cubeMetrics {
		descriptions <- metric.desc
	}
}

func (m *metrics) Collect(values chan<- prometheus.Metric) {
	statuses, err := m.statuses.ListAll(context.Background())
	if err != nil {
		values <- prometheus.NewInvalidMetric(freshnessDesc, err)
		return
	}
	for _, s := range statuses {
		for _, metric := range cubeMetrics {
			values <- prometheus.MustNewConstMetric(metric.desc, metric.valueType, float64(metric.getValue(s)), s.Cube)
		}
		for desc, counts := range map[*prometheus.Desc]map[string]int64{missingValuesDesc: s.MissingValues, roundedValuesDesc: s.RoundedValues} {
			for column, count := range counts {
				values <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(count), s.Cube, column)
			}
		}
		if !s.LastCommit.IsZero() {
			values <- prometheus.MustNewConstMetric(freshnessDesc, prometheus.GaugeValue, time.Since(s.LastCommit).Seconds(), s.Cube)
		}
	}
}
