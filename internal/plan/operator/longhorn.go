package operator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Copy is a replica of a Longhorn volume that holds its data.
type Copy struct {
	Ref          snapshot.Ref
	Volume, Node string
}

// LonghornCopies lists the replicas that hold data.
func LonghornCopies(s *snapshot.Snapshot) []Copy {
	var copies []Copy
	for _, replica := range s.Custom[snapshot.KindLonghornReplica] {
		spec := func(field string) string { return snapshot.Text(replica.Object, "spec", field) }
		// One that is new or being rebuilt has this field empty. Files may lack it.
		neverHealthy := snapshot.Field(replica.Object, "spec", "healthyAt") == ""
		if spec("nodeID") != "" && spec("failedAt") == "" && !neverHealthy {
			ref := snapshot.Ref{Kind: snapshot.KindLonghornReplica, Namespace: replica.GetNamespace(), Name: replica.GetName()}
			copies = append(copies, Copy{ref, spec("volumeName"), spec("nodeID")})
		}
	}
	return copies
}

// LastCopies keeps the copies of the volumes that have none on a node that stays.
func LastCopies(copies []Copy, leaves func(node string) bool) []Copy {
	safe := map[string]bool{}
	for _, c := range copies {
		safe[c.Volume] = safe[c.Volume] || !leaves(c.Node)
	}
	return slices.DeleteFunc(slices.Clone(copies), func(c Copy) bool { return safe[c.Volume] })
}

func lastReplica(d Drain, pod *snapshot.Pod) string {
	var volumes []string
	for _, c := range LastCopies(LonghornCopies(d.Snapshot), d.closed) {
		if c.Node == pod.Node {
			volumes = append(volumes, c.Volume)
		}
	}
	if len(volumes) == 0 {
		return ""
	}
	return fmt.Sprintf("no node that stays schedulable holds a healthy replica of volume %s", strings.Join(volumes, ", "))
}
