package plan_test

import (
	"testing"
	"time"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestLeftOverChangesSayWhetherTheirRunLives(t *testing.T) {
	heldBy := func(hold record.Hold, silentFor time.Duration) []snapshot.Object {
		cordon := record.Record{
			Object: snapshot.Ref{Kind: snapshot.KindNode, Name: "new"},
			UID:    "Node-new",
			Fields: map[string]record.Change{record.FieldUnschedulable: {Applied: []any{true}}},
			Holds:  []record.Hold{hold},
		}
		stored, err := cordon.ConfigMap()
		if err != nil {
			t.Fatal(err)
		}
		heartbeat := record.Run{ID: hold.Run, Renewed: build.Now.Add(-silentFor), Every: record.DefaultRenewal}.ConfigMap()
		stored.Namespace = "kube-system"
		heartbeat.Namespace = "kube-system"
		return []snapshot.Object{stored, heartbeat}
	}
	const leftOver = "warning changes-left-over: "
	running := record.Hold{Run: "a"}
	kept := record.Hold{Run: "a", Kept: true}
	runPlans(t, map[string]planCase{
		"alive": {objects: heldBy(running, time.Second), verdict: plan.Drainable, want: leftOver + "puts them back by itself"},
		"dead":  {objects: heldBy(running, time.Hour), verdict: plan.Drainable, want: leftOver + "ended without restoring"},
		"kept":  {objects: heldBy(kept, time.Second), verdict: plan.Drainable, want: leftOver + "kept its changes"},
	})
}
