package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

// eachSeed runs the first few seeds in parallel, or the range in LAB_SEEDS, and logs the tally.
func eachSeed(t *testing.T, few int, tally *seedTally, test func(*testing.T, uint64)) {
	first, last := uint64(1), uint64(few)
	if seeds := os.Getenv("LAB_SEEDS"); seeds != "" {
		if _, err := fmt.Sscanf(seeds, "%d-%d", &first, &last); err != nil || last < first {
			t.Fatalf("LAB_SEEDS is %q; want a range such as 1-110", seeds)
		}
	}
	t.Cleanup(func() { t.Logf("seeds %d-%d:\n%s", first, last, tally) })
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}

type seedTally struct {
	sync.Mutex
	counts map[string]int
}

func (d *seedTally) add(names ...string) {
	d.Lock()
	defer d.Unlock()
	for _, name := range names {
		d.counts[name]++
	}
}

func (d *seedTally) String() string {
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.counts)) {
		fmt.Fprintf(&out, "%7d %s\n", d.counts[name], name)
	}
	return out.String()
}
