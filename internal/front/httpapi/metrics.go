package httpapi

import (
	"net/http"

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

func newMetrics(look func() snapshot) *metrics {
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
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { look().collect(out) }),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

func (m *metrics) serve(x *exchange) *op.Error {
	m.handler.ServeHTTP(x.writer, x.request)
	return nil
}

func (s snapshot) collect(out chan<- prometheus.Metric) {
	emit := func(name, help string, kind prometheus.ValueType, value int64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("reckon_"+name, help, nil, labels), kind, float64(value))
	}
	for _, f := range s.figures() {
		if f.total {
			emit(f.name+"_total", f.help, prometheus.CounterValue, f.value, nil)
		} else {
			emit(f.name, f.help, prometheus.GaugeValue, f.value, nil)
		}
	}

	var ready, lastCheckpoint int64
	if s.Problem == "" {
		ready = 1
	}
	if !s.LastCheckpoint.IsZero() {
		lastCheckpoint = s.LastCheckpoint.Unix()
	}
	emit("ready", "1 if the node takes writes, otherwise 0.", prometheus.GaugeValue, ready, nil)
	emit("last_checkpoint_timestamp_seconds", "When the last checkpoint ended; 0 before the first.", prometheus.GaugeValue, lastCheckpoint, nil)
	emit("build_info", "Always 1, labelled with the version.", prometheus.GaugeValue, 1, prometheus.Labels{"version": version.String()})
}
