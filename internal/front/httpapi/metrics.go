package httpapi

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/version"
)

type metrics struct {
	latency  *prometheus.HistogramVec
	problems *prometheus.CounterVec
	handler  http.Handler
}

func newMetrics(look func() snapshot, others []prometheus.Collector) *metrics {
	m := &metrics{
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "reckon_http_request_duration_seconds",
			Help:    "Time from a request's headers to its reply.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5},
		}, []string{"path"}),
		problems: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "reckon_http_problems_total",
			Help: "HTTP requests answered with a problem.",
		}, []string{"code"}),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		m.latency,
		m.problems,
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collector(out).node(look()) }),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	registry.MustRegister(others...)
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

func (m *metrics) serve(x *exchange) *op.Error {
	m.handler.ServeHTTP(x.writer, x.request)
	return nil
}

// A collector takes the metrics of one scrape.
type collector chan<- prometheus.Metric

// emit takes its labels as names and values in turn.
func (c collector) emit(kind prometheus.ValueType, name, help string, value float64, labels []string) {
	named := prometheus.Labels{}
	for pair := range slices.Chunk(labels, 2) {
		named[pair[0]] = pair[1]
	}
	c <- prometheus.MustNewConstMetric(prometheus.NewDesc("reckon_"+name, help, nil, named), kind, value)
}

func (c collector) level(name, help string, value int64, labels ...string) {
	c.emit(prometheus.GaugeValue, name, help, float64(value), labels)
}

func (c collector) total(name, help string, value int64, labels ...string) {
	c.emit(prometheus.CounterValue, name+"_total", help, float64(value), labels)
}

func (c collector) flag(name, help string, on bool, labels ...string) {
	var value int64
	if on {
		value = 1
	}
	c.level(name, help, value, labels...)
}

func (c collector) duration(name, help string, millis int64, labels ...string) {
	c.emit(prometheus.GaugeValue, name+"_seconds", help, float64(millis)/1000, labels)
}

// moment gives 0 for the zero time.
func (c collector) moment(name, help string, t time.Time, labels ...string) {
	c.level(name+"_timestamp_seconds", help, max(t.Unix(), 0), labels...)
}

func (c collector) node(s snapshot) {
	for _, f := range s.figures() {
		if f.total {
			c.total(f.name, f.help, f.value)
		} else {
			c.level(f.name, f.help, f.value)
		}
	}
	c.flag("ready", "1 if /readyz passes, otherwise 0.", s.Problem == "")
	c.moment("last_checkpoint", "When the last checkpoint ended; 0 before the first.", s.LastCheckpoint)
	c.level("build_info", "Always 1, labelled with the version.", 1, "version", version.String())
	c.pipeline(s.Pipeline)
}
