package report

import (
	"cmp"
	"slices"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/terraform"
)

// outcomeWords have the worst first.
var outcomeWords = []struct {
	outcome terraform.Outcome
	words   string
}{
	{terraform.Fails, "fail"},
	{terraform.Hangs, "hang"},
	{terraform.Outage, "cause an outage"},
	{terraform.LosesData, "lose data"},
}

// applyHeadline says what a Terraform apply will do.
func applyHeadline(d *Document) string {
	var harms []string
	will := "will "
	for _, o := range outcomeWords {
		affected := slices.DeleteFunc(slices.Clone(d.Terraform), func(c terraform.Change) bool { return c.Outcome != o.outcome })
		if len(affected) > 0 {
			harms = append(harms, o.words)
		}
		if len(affected) > 0 && !slices.ContainsFunc(affected, isCertain) {
			will = "may "
		}
	}
	switch {
	case len(harms) > 0 && d.Verdict == plan.Blocked:
		return "the apply " + will + finding.List(harms)
	case len(harms) > 0:
		return "the apply may start, as --allow accepts its blockers, but it " + will + finding.List(harms)
	case d.Verdict == plan.Blocked:
		return "the apply is not safe"
	case d.FailsOnWarnings:
		return "the apply will finish, but --fail-on makes warnings fail"
	case slices.ContainsFunc(d.Terraform, terraform.Change.DestroysCluster):
		return "the apply destroys the cluster, and no drain holds that up"
	case d.Verdict == plan.Waits:
		return "the apply will finish if other controllers do their part"
	}
	return "the apply will finish"
}

// isCertain is false where the cloud picks the nodes.
func isCertain(change terraform.Change) bool { return change.Effect != terraform.Shrink }

func applyTable(p page, changes []terraform.Change, limit int) {
	if len(changes) == 0 {
		return
	}
	passes := func(c terraform.Change) int { return oneIf(c.Outcome == terraform.Finishes) }
	changes = slices.SortedStableFunc(slices.Values(changes), func(a, b terraform.Change) int { return passes(a) - passes(b) })
	rows := [][]string{{"RESOURCE", "POOL", "CHANGE", "RESULT"}}
	for _, change := range first(limit, changes) {
		rows = append(rows, []string{change.Address, cmp.Or(change.Pool, "all"), describeEffect(change), describeOutcome(change)})
	}
	p.heading("The Terraform plan:")
	p.table(rows)
	andMore(p, len(changes), limit)
}

func describeEffect(change terraform.Change) string {
	text := string(change.Effect)
	switch {
	case change.DestroysCluster():
		return text + " the cluster"
	case change.CreatesFirst:
		return text + ", new pool first"
	case change.Effect == terraform.Replace:
		return text + ", old pool first"
	case len(change.Attributes) > 0:
		return text + " (" + firstAndMore(change.Attributes) + ")"
	}
	return text
}

func describeOutcome(change terraform.Change) string {
	verb := "will "
	if !isCertain(change) {
		verb = "may "
	}
	for _, o := range outcomeWords {
		if o.outcome == change.Outcome {
			return verb + o.words
		}
	}
	if change.Outcome == terraform.Finishes {
		return "will finish"
	}
	return "not judged"
}

type jsonResource struct {
	Address      string            `json:"address"`
	Pool         string            `json:"pool"`
	Effect       terraform.Effect  `json:"effect"`
	RespectsPDBs bool              `json:"respectsPDBs"`
	Outcome      terraform.Outcome `json:"outcome"`
	Attributes   []string          `json:"attributes"`
}

func jsonResources(d *Document) []jsonResource {
	if !d.HasTerraformPlan {
		return nil
	}
	all := []jsonResource{}
	for _, c := range d.Terraform {
		all = append(all, jsonResource{
			Address:      c.Address,
			Pool:         c.Pool,
			Effect:       c.Effect,
			RespectsPDBs: c.RespectsPDBs(),
			Outcome:      c.Outcome,
			Attributes:   list(c.Attributes),
		})
	}
	return all
}
