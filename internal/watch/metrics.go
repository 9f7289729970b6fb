package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/audit"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/report"
)

// auditEvery is the least time between two audits.
const auditEvery = time.Minute

// metrics are the watcher's own, and on the leader also an audit's gauges.
type metrics struct {
	clock                   clock.Clock
	registry                *prometheus.Registry
	leading                 prometheus.Gauge
	drains                  *prometheus.GaugeVec
	helped, stuck, failures prometheus.Counter

	lock    sync.Mutex
	leads   bool
	audit   *audit.Audit
	records []*record.Record
}

// The values of the label "state".
const (
	stateClear   = "clear"
	stateHelped  = "helped"
	stateStuck   = "stuck"
	stateResting = "resting"
)

func newMetrics(clock clock.Clock) *metrics {
	m := &metrics{clock: clock, registry: prometheus.NewRegistry()}
	m.registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	create := promauto.With(m.registry)
	counter := func(name, help string) prometheus.Counter {
		return create.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m.leading = create.NewGauge(prometheus.GaugeOpts{Name: "drainguard_leader", Help: "Whether this replica is the one that acts."})
	m.drains = create.NewGaugeVec(prometheus.GaugeOpts{Name: "drainguard_drains", Help: "Nodes that other tools are draining, by state."},
		[]string{"state"})
	m.helped = counter("drainguard_drains_helped_total", "Drains that finished after a fix was held for them.")
	m.stuck = counter("drainguard_drains_stuck_total", "Drains that met a blocker which was not fixed, or outlasted --max-hold.")
	m.failures = counter("drainguard_failures_total", "Rounds and notifications that failed.")
	return m
}

// Describe sends nothing, as the gauges come and go with the Lease.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

// Collect sends the gauges that an audit has too.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.leads {
		report.Gauges{Audit: m.audit, Records: m.records, Now: m.clock.Now()}.Collect(out)
	}
}

func (m *metrics) lead(leads bool) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.leads = leads
	m.audit = nil
	m.drains.Reset()
	m.leading.Set(0)
	if leads {
		m.leading.Set(1)
	}
}

func (m *metrics) setRecords(records []*record.Record) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.records = records
}

// setAudit keeps only what the gauges need, since a finding's pods would keep a whole snapshot in memory.
func (m *metrics) setAudit(audit *audit.Audit) {
	for i, f := range audit.Findings {
		audit.Findings[i] = finding.Finding{Rule: f.Rule, Severity: f.Severity, Subject: f.Subject}
	}
	m.lock.Lock()
	defer m.lock.Unlock()
	m.audit = audit
}

func (m *metrics) setDrains(all drains, turns []transition, blockers []finding.Finding) {
	for _, n := range turns {
		if n.turn == finished && n.helped() && !n.inCooldown() {
			m.helped.Inc()
		}
	}
	counts := map[string]float64{stateClear: 0, stateHelped: 0, stateStuck: 0, stateResting: 0}
	for node, d := range all {
		stillBlocks := func(f finding.Finding) bool { return concerns(f, node) && slices.Contains(d.Told, hashOf(f)) }
		switch {
		case d.inCooldown():
			counts[stateResting]++
		case slices.ContainsFunc(blockers, stillBlocks):
			counts[stateStuck]++
		case d.helped():
			counts[stateHelped]++
		default:
			counts[stateClear]++
		}
		if !d.Counted && len(d.Told)+d.Expiries > 0 {
			d.Counted = true
			m.stuck.Inc()
		}
	}
	for state, count := range counts {
		m.drains.WithLabelValues(state).Set(count)
	}
}

// keepAuditing spends at most a twentieth of its time on audits.
func (w *watcher) keepAuditing(ctx context.Context) {
	for pause := time.Duration(0); kube.Sleep(ctx, w.Clock, pause); {
		start := w.Clock.Now()
		audit := w.view.Audit(ctx, w.Rules)
		pause = busyPause
		if audit != nil && ctx.Err() == nil {
			w.metrics.setAudit(audit)
			pause = max(auditEvery, 20*w.Clock.Since(start))
		}
	}
}
