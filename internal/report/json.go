package report

import (
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// SchemaVersion changes only if a field is renamed or dropped, which is not planned.
const SchemaVersion = 1

type jsonDocument struct {
	SchemaVersion int                   `json:"schemaVersion"`
	Command       string                `json:"command"`
	Context       string                `json:"context"`
	Verdict       plan.Verdict          `json:"verdict"`
	Nodes         []string              `json:"nodes"`
	Pods          []plan.Pod            `json:"pods"`
	Workloads     []*model.Availability `json:"workloads"`
	Causes        []jsonCause           `json:"causes"`
	Findings      []jsonFinding         `json:"findings"`
	Changes       []jsonChange          `json:"changes"`
	Cleared       []jsonFinding         `json:"cleared"`
	Resolved      []jsonFinding         `json:"resolved,omitzero"`
	Later         []jsonFinding         `json:"later,omitzero"`
	Estimate      *jsonEstimate         `json:"estimate,omitempty"`
	Batches       []jsonBatch           `json:"batches,omitempty"`
	NewPools      []jsonPool            `json:"newPools,omitempty"`
	Releases      []snapshot.Ref        `json:"releases,omitempty"`
	Terraform     []jsonResource        `json:"terraform,omitzero"`
	NodeTable     []jsonReadiness       `json:"nodeReadiness,omitzero"`
	PoolTable     []jsonReadiness       `json:"poolReadiness,omitzero"`
	Result        *jsonResult           `json:"result,omitempty"`
	Records       []record.Result       `json:"records"`
	Caveats       []string              `json:"caveats,omitempty"`
	Next          string                `json:"next,omitempty"`
	NextPools     []jsonPool            `json:"nextPools,omitempty"`
	NextHarms     []string              `json:"nextHarms,omitempty"`
	Error         string                `json:"error,omitempty"`
}

type jsonEstimate struct {
	Seconds        float64      `json:"seconds"`
	LongestSeconds float64      `json:"longestSeconds"`
	SetBy          snapshot.Ref `json:"setBy"`
}

func jsonEstimateOf(e model.Estimate) jsonEstimate {
	return jsonEstimate{Seconds: e.Likely.Seconds(), LongestSeconds: e.Longest.Seconds(), SetBy: e.SetBy}
}

type jsonResult struct {
	Status        status.Phase         `json:"status"`
	Run           string               `json:"run"`
	SafeToDestroy bool                 `json:"safeToDestroy"`
	Evicted       int                  `json:"evicted"`
	Seconds       float64              `json:"seconds"`
	Cause         string               `json:"cause"`
	Caveats       []string             `json:"caveats"`
	Workloads     []model.Availability `json:"workloads"`
	Reopen        string               `json:"reopen,omitempty"`
	Remaining     []jsonPod            `json:"remaining"`
	Unconfirmed   []jsonPod            `json:"notConfirmedStopped"`
	Kept          []jsonPod            `json:"kept"`
	Cordoned      []string             `json:"cordoned"`
	Deleted       []snapshot.Ref       `json:"deleted"`
	LeftBehind    []leftover.Item      `json:"leftBehind"`
	Roll          *jsonRoll            `json:"roll,omitempty"`
}

type jsonPod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Node      string `json:"node"`
	Reason    string `json:"reason"`
}

// JSON writes the document as docs/report.schema.json describes it.
func JSON(w io.Writer, d *Document) error {
	out := jsonDocument{
		SchemaVersion: SchemaVersion,
		Command:       d.Command,
		Context:       d.Context,
		Verdict:       d.Verdict,
		Nodes:         list(d.Nodes),
		Pods:          list(d.Pods),
		Workloads:     list(d.Workloads),
		Causes:        mapped(d.viewsOf(d.Findings), jsonCauseOf),
		Findings:      mapped(d.findings(), jsonFindingOf),
		Changes:       mapped(d.Changes, jsonChangeOf),
		Cleared:       mapped(d.Words.All(d.Cleared), jsonFindingOf),
		Batches:       mapped(d.Batches, jsonBatchOf),
		NewPools:      mapped(d.NewPools, jsonPoolOf),
		Releases:      mapped(d.Releases, func(r leftover.Resource) snapshot.Ref { return r.Object }),
		Result:        jsonResultOf(d),
		Records:       list(d.Records),
		Next:          Shell(d.Next),
		Error:         d.Error,
	}
	if d.HasTerraformPlan {
		out.Terraform = mapped(d.Terraform, jsonResourceOf)
	}
	if d.Run == nil {
		out.Caveats = SyncCaveats(d)
	}
	if d.hasEstimate() {
		out.Estimate = new(jsonEstimateOf(d.Estimate))
	}
	if d.NextPasses {
		out.NextHarms = harms(d, unlimited.rows)
	}
	if d.WayOut != nil && d.WayOut.NeedsNodes {
		out.NextPools = mapped(d.WayOut.NewPools, jsonPoolOf)
	}
	if d.Audit != nil {
		out.NodeTable = mapped(d.Audit.Nodes, jsonReadinessOf)
		out.PoolTable = mapped(d.Audit.Pools, jsonReadinessOf)
	}
	out.addChange(d)
	return writeJSON(w, out)
}

// list makes an empty list encode as [] rather than null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func jsonResultOf(d *Document) *jsonResult {
	run := d.Run
	if run == nil {
		return nil
	}
	return &jsonResult{
		Status:        run.Phase,
		Run:           run.ID,
		SafeToDestroy: run.SafeToDestroy,
		Evicted:       run.Evicted,
		Seconds:       run.Took.Round(time.Millisecond).Seconds(),
		Cause:         d.Cause,
		Caveats:       list(caveats(d)),
		Workloads:     list(run.Workloads),
		Reopen:        strings.Join(mapped(d.Reopen, Shell), " && "),
		Remaining:     mapped(run.Remaining, jsonPodOf),
		Unconfirmed:   mapped(run.Unconfirmed, jsonPodOf),
		Kept:          mapped(run.Kept, jsonPodOf),
		Cordoned:      list(run.Cordoned),
		Deleted:       list(run.Deleted),
		LeftBehind:    list(run.LeftBehind),
		Roll:          jsonRollOf(run.Roll),
	}
}

func jsonPodOf(pod status.Pod) jsonPod {
	return jsonPod{Namespace: pod.Namespace, Name: pod.Name, Node: pod.Node, Reason: pod.Wait.Message}
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
