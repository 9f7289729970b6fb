package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/model"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestAPlanStartsWithItsVerdict(t *testing.T) {
	failsOnWarnings := planned(t, healthy("web"))
	failsOnWarnings.FailsOnWarnings = true
	for name, tc := range map[string]struct {
		d    *Document
		want string
	}{
		"no blocker":               {planned(t, healthy("web")), "DRAINABLE"},
		"a blocker":                {planned(t, closed("web")), "BLOCKED"},
		"warnings that must fail":  {failsOnWarnings, "BLOCKED"},
		"an audit with no blocker": {audited(t, model.Scope{}, healthy("web")), "CLEAR"},
		"an audit with a blocker":  {audited(t, model.Scope{}, closed("web")), "BLOCKED"},
	} {
		if text := Plan(tc.d, Style{}); !strings.HasPrefix(text, tc.want+": ") {
			t.Errorf("%s: want %s, got:\n%s", name, tc.want, text)
		}
	}
}

func TestEachCauseIsFollowedByWhatClearsIt(t *testing.T) {
	text := Plan(planned(t, troubled()), Style{})

	wantInOrder(t, text,
		"1. Nowhere to go (workload-outage, replacement-unschedulable)",
		"No node takes the pods of shop/pinned (pool green: outside its node selector kubernetes.io/hostname=old).",
		"- Add a node that fits, or create the new pool, before the drain.",
		"2. Kyverno ClusterPolicy pdbs makes PDBs that stop evictions (pdb-overlap, generator-unsafe)",
		"shop/api-generated overlaps api --fix",
		"- For a permanent fix, this prints a corrected policy: drainguard policy pdbs",
		"3. PodDisruptionBudgets that stop evictions (pdb-zero-budget)",
		"shop/web 2 of 2 must stay not known --surge or --fix-pdb",
		"- Have its author give web maxUnavailable: 1.",
		"6. No controller would replace the pod (pod-unmanaged) shop/debug. - --force evicts such pods all the same.",
	)
}

func TestWorkloadsWithNowhereToGoShareOneCauseAndOneException(t *testing.T) {
	text := Plan(planned(t, app("pinned", onlyOnOld), app("big", build.RequestCPU("5"))), Style{})

	wantInOrder(t, text,
		"1. Nowhere to go: 2 workloads",
		"shop/big pool green: insufficient cpu",
		"shop/pinned pool green: outside its node selector kubernetes.io/hostname=old",
		"- To accept this for a workload, pass --allow=workload-outage:NS/NAME.",
	)
	wantNone(t, text, "--allow=workload-outage:shop/")
}

func TestWarningsAreOnlyCountedWhileThereIsABlocker(t *testing.T) {
	const warning = "All 2 Ready replicas are on node old, and would go down with it."
	blocked := planned(t, closed("web"))

	wantInOrder(t, Plan(planned(t, healthy("web")), Style{}), "1. Warning: ", warning)
	wantInOrder(t, Plan(blocked, Style{}), "--details also shows 1 warning (replicas-colocated).")
	wantNone(t, Plan(blocked, Style{}), warning)
	wantInOrder(t, Plan(blocked, Style{Details: true}), warning)
}

func TestDetailsSayWhatWorksForNowWhatForGoodAndWhatDoesNot(t *testing.T) {
	text := Plan(planned(t, overlapped("api"), unsafePolicy()), Style{Details: true})

	wantInOrder(t, text,
		"Deployment shop/api blocker pdb-overlap: ",
		"PDB: api-generated: maxUnavailable 1, allows 1; made by Kyverno ClusterPolicy pdbs",
		"For now: --fix suspends api-generated, and puts it back afterwards.",
		"Permanent fix: Stop Kyverno ClusterPolicy pdbs from making api-generated for this workload.",
		"Will not work: deleting api-generated: Kyverno makes it again;",
	)
}

func TestALongTableIsCappedWithACountOfTheRest(t *testing.T) {
	d := planned(t, many(40, closed))

	text := Plan(d, Style{})
	all := Plan(d, Style{Details: true})

	wantInOrder(t, text, "stop evictions: 40 workloads", "shop/app-12 2 of 2 must stay", "And 27 more; see --details.")
	wantNone(t, text, "shop/app-13 2 of 2 must stay")
	wantInOrder(t, all, "shop/app-39 2 of 2 must stay")
	wantNone(t, all, "more; see --details.")
}

func TestAPlanWithManyCausesFitsAScreenAndKeepsItsEnd(t *testing.T) {
	text := Plan(planned(t, troubled(), many(30, closed)), Style{})

	if lines := strings.Count(text, "\n"); lines > maxLines {
		t.Errorf("it has %d lines:\n%s", lines, text)
	}
	wantInOrder(t, text, "1. Nowhere to go", "Next: drainguard explain workload-outage")
}

func TestAnAuditSaysWhichPoolsAndWithDetailsWhichNodesAreBlocked(t *testing.T) {
	d := audited(t, model.Scope{}, closed("web"), bare("debug"))

	wantInOrder(t, Plan(d, Style{}),
		"Each pool, drained on its own:",
		"blue blocked 1 of 1 pdb-zero-budget, --force",
		"green drainable 0 of 1",
	)
	wantNone(t, Plan(d, Style{}), "Each node")
	wantInOrder(t, Plan(d, Style{Details: true}), "Each node, drained on its own:", "old blocked pdb-zero-budget, --force new drainable")
}

func TestANarrowedAuditAdmitsToBlockersOutsideItsScope(t *testing.T) {
	text := Plan(audited(t, model.Scope{Excluded: []string{build.Namespace}}, closed("web")), Style{})

	wantInOrder(t, text, "counting only what is outside namespace shop:", "(blocked in other namespaces)")
	wantNone(t, text, "shop/web")
}

func TestADigestHasTheCauseAndTheCommandOnLinesOfTheirOwn(t *testing.T) {
	wantLines(t, Digest(planned(t, closed("web"))),
		"1. PodDisruptionBudgets that stop evictions (pdb-zero-budget)",
		"  shop/web: 2 of 2 must stay; cleared by --surge or --fix-pdb",
		"  - --surge starts an extra pod before the old one goes, with no downtime.",
		"Next, with the flags under which the plan passes:",
		"  drainguard drain old --surge",
	)
}

func TestADigestCountsTheCausesThatItLeavesOut(t *testing.T) {
	lines := Digest(planned(t, troubled()))

	wantLines(t, lines[len(lines)-1:], "And 1 more cause; see --details.")
}

func TestEveryRemedyIsSpeltAsTheFrontEndWants(t *testing.T) {
	spell := func(name option.Name, values ...string) string {
		return "<" + strings.Join(append([]string{string(name)}, values...), " ") + ">"
	}
	d := planned(t, troubled(), app("big", build.RequestCPU("5")))
	d.Words.Spell = spell
	passable := planned(t, bare("debug"), app("cache", withEmptyDir), app("batch", doNotDisrupt))
	passable.Words.Spell = spell

	// The commands to paste are for other programs, or come from the front end itself.
	sentences := harms(passable, maxHarms)
	for _, f := range d.findings() {
		sentences = append(sentences, f.FullMessage())
		for _, remedy := range slices.Concat(f.Immediate, f.Permanent) {
			sentences = append(sentences, remedy.Text)
		}
	}
	for _, a := range d.viewsOf(d.Findings) {
		sentences = slices.Concat(sentences, []string{a.summary}, a.lines, slices.Concat(a.table...))
		for _, remedy := range a.remedies {
			sentences = append(sentences, remedy.Text)
		}
	}

	wantNone(t, strings.Join(sentences, "\n"), "--")
	wantInOrder(t, Plan(d, Style{}),
		"pass <allow workload-outage:NS/NAME>.",
		"<surge> or <fix-pdb>",
		"<force> evicts such pods all the same.",
	)
	wantInOrder(t, Plan(passable, Style{}), "Beware: <force> evicts shop/debug")
}

func TestACommandInARemedyIsCompletedByTheFrontEnd(t *testing.T) {
	d := planned(t, overlapped("api"), unsafePolicy())
	d.Words.Complete = func(command []string) []string { return append(command, "--context=prod") }

	wantInOrder(t, Plan(d, Style{Details: true}),
		"drainguard policy pdbs --context=prod",
		"kubectl delete clusterpolicy pdbs --context=prod",
	)
}
