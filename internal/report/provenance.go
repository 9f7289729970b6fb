package report

import (
	"strings"
	"time"
)

// fact is a line of the head of a page.
type fact struct{ Label, Value string }

// provenanceOf says when, where and by whom a command was run, as a change ticket has to. It leaves out what is not known.
func provenanceOf(d *Document) []fact {
	cluster := d.Cluster
	context := d.Context
	if context == cluster.Files || context == cluster.Server {
		// These only stand in for a context.
		context = ""
	}
	var run, ended string
	if d.Run != nil && d.Run.ID != "" {
		run = d.Run.ID
		if !d.Started.IsZero() {
			ended = inUTC(d.Started.Add(d.Run.Took))
		}
	}
	facts := []fact{
		{"Date", inUTC(d.Started)},
		{"Ended", ended},
		{"User", d.By},
		{"Command", strings.TrimSpace("drainguard " + d.Command)},
		{"Run", run},
		{"Read from", cluster.Files},
		{"Snapshot taken", inUTC(cluster.TakenAt)},
		{"Context", context},
		{"Server", cluster.Server},
		{"Kubernetes", cluster.Version},
		{"Cluster UID", cluster.UID},
	}
	return filtered(facts, func(f fact) bool { return f.Value != "" })
}

func inUTC(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.DateTime) + " UTC"
}

// provenance names the cluster. A page that goes in a ticket says more.
func provenance(p page, d *Document) {
	if html, isPage := p.(*htmlPage); isPage {
		html.facts(provenanceOf(d))
	} else if d.Context != "" {
		p.line(0, "Context", d.Context)
	}
}
