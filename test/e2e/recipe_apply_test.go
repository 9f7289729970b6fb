//go:build recipes

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drainguard/drainguard/test/lab"
)

// applyCase changes the pools under shop/web, which has two replicas.
type applyCase struct {
	world         applyWorld
	before, after []applyPool
	destroy       bool
	// cpu is what a replica needs. Only one of 1500m fits on the system pool, and none of 3.
	cpu string
	// on has the replicas' nodes. The default is one on each of two nodes of apps.
	on []string
	// pdbs have maxUnavailable. Two overlap.
	pdbs     []string
	selector string

	effect, outcome string
}

func applyCases() map[string]applyCase {
	apps := applyPool{name: "apps", machine: "medium", count: 2}
	one := func(p applyPool) []applyPool { return []applyPool{p} }
	sound, overlap, zero := []string{"1"}, []string{"1", "1"}, []string{"0"}
	together := []string{"apps-1", "apps-1"}

	first := apps.with("lifecycle { create_before_destroy = true }")
	rotating := apps.with(`temporary_name_for_rotation = "temp"`)
	aksVersion := func(v string) []applyPool { return one(apps.with(`orchestrator_version = "` + v + `"`)) }
	eksVersion := func(v, force string) []applyPool {
		return one(apps.with(`release_version = "` + v + `"`).with("force_update_version = " + force))
	}
	gkeVersion := func(v, surge, unavailable string) []applyPool {
		return one(apps.sized("medium", 1).with(`version = "` + v + `"`).
			with("upgrade_settings {\nmax_surge = " + surge + "\nmax_unavailable = " + unavailable + "\n}"))
	}
	respectful := apps.with("node_drain_config { respect_pdb_during_node_pool_deletion = true }")
	green := applyPool{label: "green", name: "green", machine: "medium", count: 2}

	return map[string]applyCase{
		"AKS delete with room":    {world: onAKS, before: one(apps), cpu: "500m", pdbs: sound, effect: "delete", outcome: "finishes"},
		"AKS delete without room": {world: onAKS, before: one(apps), cpu: "3", pdbs: sound, effect: "delete", outcome: "hang"},
		"AKS delete of two pools that count on each other": {
			world: onAKS, before: []applyPool{apps, green}, cpu: "3", pdbs: sound, effect: "delete", outcome: "hang",
		},
		"AKS delete beside a create": {
			world: onAKS, before: one(apps), after: one(green), cpu: "3", pdbs: sound, effect: "delete", outcome: "finishes",
		},
		"AKS delete beside a create, with no PDB": {
			world: onAKS, before: one(apps), after: one(green), cpu: "3", effect: "delete", outcome: "outage",
		},
		"AKS replace, old pool first": {
			world: onAKS, before: one(apps), after: one(apps.named("next")), cpu: "3", pdbs: sound, effect: "replace", outcome: "hang",
		},
		"AKS replace, new pool first": {
			world: onAKS, before: one(first), after: one(first.named("next")), cpu: "3", pdbs: sound, effect: "replace",
			outcome: "finishes",
		},
		"AKS cycle": {
			world: onAKS, before: one(rotating), after: one(rotating.with("max_pods = 50")), cpu: "3", pdbs: sound,
			effect: "cycle", outcome: "finishes",
		},
		"AKS cycle to a size that is too small": {
			world: onAKS, before: one(rotating), after: one(rotating.sized("small", 2)), cpu: "3", pdbs: sound, effect: "cycle",
			outcome: "hang",
		},
		"AKS cycle of pods that select the pool": {
			world: onAKS, before: one(rotating), after: one(rotating.with("max_pods = 50")), cpu: "500m", pdbs: sound, selector: "apps",
			effect: "cycle", outcome: "hang",
		},
		"AKS cycle with no temporary name": {
			world: onAKS, before: one(apps), after: one(apps.sized("small", 2)), cpu: "500m", pdbs: sound, effect: "cycle",
			outcome: "fails",
		},
		"AKS upgrade": {
			world: onAKS, before: aksVersion("1.33"), after: aksVersion("1.34"), cpu: "3", pdbs: sound, selector: "apps",
			effect: "upgrade", outcome: "finishes",
		},
		"AKS upgrade with a zero budget on another pool": {
			world: onAKS, before: aksVersion("1.33"), after: aksVersion("1.34"), cpu: "500m", pdbs: zero,
			on:     []string{"system-1", "system-1"},
			effect: "upgrade", outcome: "hang",
		},
		"AKS shrink": {
			world: onAKS, before: one(apps), after: one(apps.sized("medium", 1)), cpu: "500m", pdbs: sound, effect: "shrink",
			outcome: "finishes",
		},
		"AKS shrink under an overlap": {
			world: onAKS, before: one(apps), after: one(apps.sized("medium", 1)), cpu: "500m", pdbs: overlap,
			on:     []string{"apps-2", "system-1"},
			effect: "shrink", outcome: "hang",
		},
		"AKS destroy": {world: onAKS, before: one(apps), destroy: true, cpu: "3", effect: "delete", outcome: "finishes"},
		"AKS destroy without room": {
			world: onAKS, before: one(apps), destroy: true, cpu: "3", pdbs: sound, effect: "delete", outcome: "hang",
		},

		"EKS delete with room":    {world: onEKS, before: one(apps), cpu: "500m", pdbs: sound, effect: "delete", outcome: "finishes"},
		"EKS delete without room": {world: onEKS, before: one(apps), cpu: "3", pdbs: sound, effect: "delete", outcome: "outage"},
		"EKS delete under an overlap": {
			world: onEKS, before: one(apps), cpu: "500m", pdbs: overlap, effect: "delete", outcome: "outage",
		},
		"EKS delete of one replica under an overlap": {
			world: onEKS, before: one(apps), cpu: "500m", pdbs: overlap, on: []string{"apps-1", "system-1"}, effect: "delete",
			outcome: "finishes",
		},
		"EKS upgrade under an overlap": {
			world: onEKS, before: eksVersion("a", "false"), after: eksVersion("b", "false"), cpu: "500m", pdbs: overlap, on: together,
			effect: "upgrade", outcome: "hang",
		},
		"EKS forced upgrade under an overlap": {
			world: onEKS, before: eksVersion("a", "true"), after: eksVersion("b", "true"), cpu: "500m", pdbs: overlap, on: together,
			effect: "upgrade", outcome: "outage",
		},
		"EKS shrink of replicas that are apart": {
			world: onEKS, before: one(apps), after: one(apps.sized("medium", 1)), cpu: "500m", pdbs: sound, effect: "shrink",
			outcome: "finishes",
		},
		"EKS shrink of replicas that are together": {
			world: onEKS, before: one(apps), after: one(apps.sized("medium", 1)), cpu: "500m", pdbs: sound,
			on:     []string{"apps-2", "apps-2"},
			effect: "shrink", outcome: "outage",
		},
		"EKS destroy under an overlap": {
			world: onEKS, before: one(apps), destroy: true, cpu: "3", pdbs: overlap, effect: "delete", outcome: "finishes",
		},

		"GKE delete": {world: onGKE, before: one(apps), cpu: "500m", pdbs: sound, effect: "delete", outcome: "outage"},
		"GKE delete that respects PDBs": {
			world: onGKE, before: one(respectful), cpu: "500m", pdbs: sound, effect: "delete", outcome: "finishes",
		},
		"GKE upgrade with a surge": {
			world: onGKE, before: gkeVersion("a", "1", "0"), after: gkeVersion("b", "1", "0"), cpu: "2", pdbs: sound, on: together,
			effect: "upgrade", outcome: "finishes",
		},
		"GKE upgrade with no surge": {
			world: onGKE, before: gkeVersion("a", "0", "1"), after: gkeVersion("b", "0", "1"), cpu: "2", pdbs: sound, on: together,
			selector: "gke", effect: "upgrade", outcome: "hang",
		},
	}
}

func (tc applyCase) deploy(r *applyRig) {
	web := lab.Deployment("shop/web", 2).Needs("cpu", tc.cpu).On("apps-1", "apps-2")
	if tc.on != nil {
		web.On(tc.on...)
	}
	switch tc.selector {
	case "apps":
		web.OnlyOn(lab.PoolLabel, "apps")
	case "gke":
		web.OnlyOn("cloud.google.com/gke-nodepool", "apps")
	}
	r.Add(web)
	for i, budget := range tc.pdbs {
		r.Add(lab.PDB("shop/web" + strings.Repeat("-too", i)).For("web").MaxUnavailable(budget))
	}
	r.Settle()
}

func TestRecipeVerdictIsWhatTheApplyDoes(t *testing.T) {
	t.Parallel()
	for name, tc := range applyCases() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newApplyRig(t, tc.world)
			r.build(tc.before...)
			tc.deploy(r)
			watched := "shop/web"
			if tc.destroy {
				r.savePlan("-destroy")
				watched = ""
			} else {
				r.declare(tc.after...)
				r.savePlan("")
			}

			mark := r.Mark()
			got := r.guard("plan --terraform-plan=plan.json -o=json")
			r.wantNoWrites(mark)
			resources := got.Report(t).Terraform
			i := slices.IndexFunc(resources, func(resource lab.Resource) bool { return resource.Pool == "apps" })
			if i < 0 || resources[i].Effect != tc.effect || resources[i].Outcome != tc.outcome ||
				(got.Code == 0) != (tc.outcome == "finishes") {
				t.Errorf("want %s and %s, got %s", tc.effect, tc.outcome, got)
			}

			if strings.Contains(name, "beside a create") {
				r.cloud.CreateSlowly()
			}
			if tc.outcome == "outage" {
				// A replacement must not be Ready before the last old pod has been removed.
				r.ReadyAfter(2 * time.Second)
			}
			if real := r.applyAndSee(watched); real != tc.outcome {
				t.Errorf("the apply's outcome is %s, want %s", real, tc.outcome)
			}
		})
	}
}
