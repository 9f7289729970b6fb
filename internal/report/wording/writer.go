package wording

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// writer builds up the sentences of one finding.
type writer struct {
	Finding
	Style
	nodes map[*snapshot.Snapshot]*Nodes
	// remedy is the one whose effect is being written.
	remedy finding.Remedy
}

var premises = map[finding.Premise]string{
	finding.IfUnlucky:    "The outcome depends on which nodes the scheduler picks. If it picks badly: ",
	finding.IfNodeByNode: "Other tools evict all of a node's pods at once; drainguard drain does not. ",
	finding.IfAllAtOnce:  "drainguard drain moves the backends one at a time. If another tool evicts them together: ",
}

func (s Style) word(f finding.Finding, nodes map[*snapshot.Snapshot]*Nodes) Finding {
	w := &writer{Finding: Finding{Finding: f}, Style: s, nodes: nodes}
	if target := f.InDrainOf; target.Node != "" {
		w.say("In a drain of %s: ", target.Node)
	} else if target.Pool != "" {
		w.say("In a drain of pool %s: ", target.Pool)
	}
	w.Message += premises[f.Premise]
	w.write(f.Fact)
	for _, w.remedy = range f.Remedies {
		w.write(w.remedy.Effect)
	}
	if f.FixRefused && !f.FixWithheld && len(f.Remedies) > 0 && len(w.Immediate) == 0 {
		w.now("Change it at its source, or bypass every budget with %s.", option.DisableEviction)
	}
	for _, remark := range f.Remarks {
		w.write(remark)
	}
	return w.Finding
}

func (w *writer) write(fact finding.Fact) {
	for _, s := range subjects() {
		s.write(w, fact)
	}
}

// text is Sprintf, with each option and setting spelt in the front end's words.
func (w *writer) text(format string, args ...any) string {
	for i, arg := range args {
		switch value := arg.(type) {
		case option.Name:
			args[i] = w.Option(value)
		case finding.Setting:
			args[i] = w.Setting(value)
		}
	}
	return fmt.Sprintf(format, args...)
}

// say adds to the message.
func (w *writer) say(format string, args ...any) { w.Message += w.text(format, args...) }

func (w *writer) note(format string, args ...any) {
	w.Details = append(w.Details, w.text(format, args...))
}

// now advises what gets this drain through, and forGood what keeps the finding from coming back.
func (w *writer) now(format string, args ...any) {
	w.Immediate = append(w.Immediate, Advice{Text: w.text(format, args...)})
}

func (w *writer) forGood(format string, args ...any) {
	w.Permanent = append(w.Permanent, Advice{Text: w.text(format, args...)})
}

func (w *writer) withCommand(text string, command ...string) Advice {
	if w.Complete != nil {
		command = w.Complete(command)
	}
	return Advice{Text: text, Command: command}
}

func (w *writer) runNow(text string, command ...string) {
	w.Immediate = append(w.Immediate, w.withCommand(text, command...))
}

func (w *writer) runForGood(text string, command ...string) {
	w.Permanent = append(w.Permanent, w.withCommand(text, command...))
}

// offer says what the remedy at hand does, after its first setting.
func (w *writer) offer(format string, args ...any) {
	if settings := w.remedy.Settings; !w.remedy.Withdrawn {
		w.Immediate = append(w.Immediate, Advice{Text: w.Setting(settings[0]) + " " + w.text(format, args...), Settings: settings})
	}
}

// adviseException advises accepting a finding for its own workloads. The format takes the setting.
func (w *writer) adviseException(format string) {
	if w.Accepted {
		return
	}
	subjects := []snapshot.Ref{w.Subject}
	for _, pod := range w.Pods {
		if !slices.Contains(subjects, pod.Workload) {
			subjects = append(subjects, pod.Workload)
		}
	}
	var exceptions []string
	for _, subject := range subjects {
		exception := finding.Exception{Rule: w.Rule, Namespace: subject.Namespace, Name: subject.Name}
		// A Terraform address may have brackets and quotes.
		exceptions = append(exceptions, shellescape.Quote(exception.String()))
	}
	text := fmt.Sprintf(format, w.Option(option.Allow, exceptions...))
	_, ofDisk := w.Fact.(rules.GoesWithCluster)
	w.Immediate = append(w.Immediate, Advice{Text: text, Accepts: w.Rule, OfDisk: ofDisk})
}

func (w *writer) pods() string { return podNames(w.Pods) }

func podNames(pods []*snapshot.Pod) string {
	if len(rules.PodRefs(pods)) == 0 {
		return "its pods"
	}
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Name
	}
	return plaintext.Named("pod", names)
}

func listUnready(pods []*snapshot.Pod) string {
	var states []string
	for _, pod := range pods {
		switch {
		case pod.Node == "":
			states = append(states, pod.Name+" (Pending)")
		case pod.WaitingReason != "":
			states = append(states, fmt.Sprintf("%s on %s (%s)", pod.Name, pod.Node, pod.WaitingReason))
		default:
			states = append(states, pod.Name+" on "+pod.Node)
		}
	}
	return plaintext.List(states)
}

func capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
