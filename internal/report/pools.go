package report

import (
	"fmt"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
)

// newPools says which nodes the verdict counts on, although they do not exist.
func newPools(p page, pools []pool.Pool) {
	for _, added := range pools {
		text := describePool(added)
		switch {
		case added.MayNotDo:
			text += ". This may be too few, depending on where the scheduler puts the pods"
		case added.FewerMayDo:
			text += ". Fewer may do, depending on where the scheduler puts the pods"
		case added.Spec.Auto:
			text += ", the least that will do"
		}
		if added.Estimated {
			text += ". Its size is in part a guess, as there was no node to copy"
		}
		p.line(0, "Assumes", text+".")
		shown := capOn(p, 3)
		for _, unplaced := range first(shown, added.Unplaced) {
			const format = "%s fits on no node of this pool, however many are added: %s."
			p.line(1, "", fmt.Sprintf(format, unplaced.Workload.Path(), unplaced.Why))
		}
		p.endList(min(len(added.Unplaced), shown))
		if more := len(added.Unplaced) - shown; more > 0 {
			p.line(1, "", fmt.Sprintf("And %d more; see -o json.", more))
		}
	}
}

func describePool(added pool.Pool) string {
	text := plaintext.Plural(added.Count(), "new node")
	if added.Spec.Name != "" {
		text += " in pool " + added.Name
	} else {
		text += " like " + added.Name
	}
	var zones []string
	for _, zone := range added.Zones {
		// On AKS, zone 0 stands for none.
		if zone.Name != "" && zone.Name != "0" && zone.Count > 0 {
			zones = append(zones, fmt.Sprintf("%d in %s", zone.Count, zone.Name))
		}
	}
	if zones == nil {
		return text
	}
	return text + " (" + strings.Join(zones, ", ") + ")"
}

func describePools(pools []pool.Pool) string {
	withNodes := filtered(pools, func(added pool.Pool) bool { return added.Count() > 0 })
	return strings.Join(mapped(withNodes, describePool), " and ")
}

type jsonPool struct {
	Name           string          `json:"name"`
	Count          int             `json:"count"`
	Zones          map[string]int  `json:"zones"`
	Estimated      bool            `json:"estimated"`
	TurnsOnChoices bool            `json:"turnsOnChoices"`
	Unplaced       []pool.Unplaced `json:"unplaced"`
}

func jsonPoolOf(added pool.Pool) jsonPool {
	zones := map[string]int{}
	for _, zone := range added.Zones {
		if zone.Name != "" {
			zones[zone.Name] = zone.Count
		}
	}
	return jsonPool{
		Name:           added.Name,
		Count:          added.Count(),
		Zones:          zones,
		Estimated:      added.Estimated,
		TurnsOnChoices: added.FewerMayDo || added.MayNotDo,
		Unplaced:       list(added.Unplaced),
	}
}
