// Package metrics shows a fleet to Prometheus. The names are a contract, which docs/monitoring.md lists.
package metrics

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/report/metricnames"
	"jetlag/internal/sys/termtext"
)

// Boards choose their own names and labels, so these bound what they can cost Prometheus.
const (
	maxBoards = 10_000
	maxLabels = 16  // of each board, which is as many as jetlag lets it have
	maxText   = 256 // bytes in a label's value
)

func ofBoard(f metricnames.Family) *prometheus.Desc {
	return prometheus.NewDesc(f.Name, f.Help, f.Labels, nil)
}

func ofHub(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("jetlag_hub_"+name, help, nil, nil)
}

var (
	frames      = ofBoard(metricnames.Frames)
	misses      = ofBoard(metricnames.Misses)
	missing     = ofBoard(metricnames.Missing)
	inDoubt     = ofBoard(metricnames.InDoubt)
	lastContact = ofBoard(metricnames.LastContact)
	temperature = ofBoard(metricnames.Temperature)
	boardInfo   = ofBoard(metricnames.BoardInfo)
	labelInfo   = ofBoard(metricnames.LabelInfo)
	p99         = ofBoard(metricnames.P99)
	budget      = ofBoard(metricnames.Budget)
	ended       = ofBoard(metricnames.Ended)

	connected     = ofHub("broker_connected", "1 if the hub reaches its broker, and 0 if not.")
	pending       = ofHub("pending_batches", "Batches that the broker has, and no hub has counted yet.")
	setAside      = ofHub("set_aside_batches_total", "Batches that were malformed or too large.")
	boardCount    = ofHub("boards", "Boards that the hub knows.")
	omittedBoards = ofHub("omitted_boards", "Boards that have no metrics, because of the limits.")
	omittedLabels = ofHub("omitted_labels", "Boards' labels that have no metric, because of the limits.")
)

// Handler reads the fleet at each scrape.
func Handler(f fleet.Fleet) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { scrape(out).fleet(f) }))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

type scrape chan<- prometheus.Metric

func (s scrape) gauge(d *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
}

func (s scrape) counter(d *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, value, labels...)
}

func (s scrape) fleet(f fleet.Fleet) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	health := f.Health(ctx)
	s.gauge(connected, metricnames.Truth(health.Connected))
	s.counter(setAside, float64(health.SetAside))
	if health.Connected {
		s.gauge(pending, float64(health.Pending))
	}
	all := f.Boards()
	byName := map[string]*fleet.Board{}
	for i := range all {
		byName[all[i].Name] = &all[i]
	}
	shown := bounded(byName, maxBoards)
	leftOut := 0
	for name, b := range shown {
		s.board(name, b)
		labels := bounded(b.Labels, maxLabels)
		for label, value := range labels {
			s.gauge(labelInfo, 1, name, label, labelValue(value))
		}
		leftOut += len(b.Labels) - len(labels)
	}
	s.gauge(boardCount, float64(len(all)))
	s.gauge(omittedBoards, float64(len(all)-len(shown)))
	s.gauge(omittedLabels, float64(leftOut))
}

func (s scrape) board(name string, b *fleet.Board) {
	s.counter(frames, float64(b.Frames), name)
	s.counter(misses, float64(b.Misses), name)
	s.counter(missing, float64(b.Missing), name)
	s.gauge(boardInfo, 1, name, labelValue(b.Model), labelValue(b.JetPack), labelValue(fleet.Property("profile")(b)))
	if !b.LastContact.IsZero() {
		s.gauge(lastContact, float64(b.LastContact.UnixMilli())/1e3, name)
	}
	if b.Celsius != nil {
		s.gauge(temperature, *b.Celsius, name)
	}
	if r := b.Latest; r != nil {
		s.gauge(ended, metricnames.Truth(r.Ended), name)
		s.gauge(inDoubt, metricnames.Truth(r.Doubt != ""), name)
		if r.P99US != nil {
			s.gauge(p99, *r.P99US/1e6, name)
		}
		if r.BudgetUS > 0 {
			s.gauge(budget, r.BudgetUS/1e6, name)
		}
	}
}

// bounded keeps the first entries by name, so that each scrape has the same. Of two names
// that are spelt alike as labels it keeps one, since a repeated series would fail the scrape.
func bounded[T any](all map[string]T, limit int) map[string]T {
	kept := map[string]T{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		label := labelValue(name)
		if _, taken := kept[label]; !taken && len(kept) < limit {
			kept[label] = all[name]
		}
	}
	return kept
}

// labelValue spells out a text that is not UTF-8 or not printable, and cuts a long one.
func labelValue(text string) string {
	if !utf8.ValidString(text) {
		text = strconv.Quote(text)
	}
	text = termtext.Line(text)
	return strings.ToValidUTF8(text[:min(len(text), maxText)], "")
}
