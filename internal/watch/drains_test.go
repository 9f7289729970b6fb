package watch

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestADrainRestsLongerAfterEachExpiry(t *testing.T) {
	const maxHold = time.Hour
	snap := build.Build(t, snapshot.Header{}, build.Node("old"), build.Pod("web", "old", build.Ready))
	all := drains{"old": {UID: snap.Node("old").UID, Signal: cordoned}}
	signals := map[string]signal{"old": cordoned}

	if turns := all.advance(snap, signals, build.Now.Add(10*maxHold), maxHold); len(turns) > 0 {
		t.Errorf("a drain with nothing held took the turns %v", turns)
	}
	var heldHours []int
	for hour := range 13 {
		now := build.Now.Add(time.Duration(hour) * time.Hour)
		all.advance(snap, signals, now, maxHold)
		if len(all.active()) > 0 && !all["old"].helped() {
			all["old"].HeldSince = now
			heldHours = append(heldHours, hour)
		}
	}
	if want := []int{0, 2, 5, 10}; !slices.Equal(heldHours, want) {
		t.Errorf("holds began at hours %v, want %v", heldHours, want)
	}
}

func TestHowADrainEnds(t *testing.T) {
	running := build.Pod("web", "old", build.Ready)
	daemon := build.DaemonSet("logs")
	replaced := build.Node("old")
	replaced.UID = "another"
	for name, tc := range map[string]struct {
		objects []snapshot.Object
		signal  signal
		want    turn
	}{
		"gone":     {nil, "", finished},
		"replaced": {[]snapshot.Object{replaced, running}, cordoned, finished},
		"only pods that stay or are going": {[]snapshot.Object{
			build.Node("old"), daemon, build.PodOf(daemon, "logs-a", "old", build.Ready),
			build.Pod("done", "old", build.Succeeded), build.Pod("going", "old", build.Ready, build.Terminating),
		}, cordoned, finished},
		"reopened": {[]snapshot.Object{build.Node("old"), running}, "", reopened},
	} {
		t.Run(name, func(t *testing.T) {
			all := drains{"old": {UID: build.Node("old").UID, Signal: cordoned, HeldSince: build.Now}}
			turns := all.advance(build.Build(t, snapshot.Header{}, tc.objects...), map[string]signal{"old": tc.signal}, build.Now,
				time.Hour)
			if len(turns) != 1 || turns[0].turn != tc.want || len(all.active()) > 0 {
				t.Errorf("turns %v, and still active: %v", turns, all.active())
			}
		})
	}
}

func TestAReopenedNodeRestsBrieflyEvenAfterAnExpiry(t *testing.T) {
	snap := build.Build(t, snapshot.Header{}, build.Node("old"), build.Pod("web", "old", build.Ready))
	all := drains{"old": {UID: snap.Node("old").UID, RestsUntil: build.Now.Add(8 * time.Hour)}}
	again := map[string]signal{"old": karpenterTaint}

	all.advance(snap, nil, build.Now, time.Hour)
	all.advance(snap, again, build.Now.Add(time.Second), time.Hour)
	if len(all.active())+len(all.newcomers(snap, again)) > 0 {
		t.Error("it starts again at once")
	}
	all.advance(snap, again, build.Now.Add(restAfterReopening), time.Hour)
	if len(all.active()) != 1 {
		t.Error("it does not start again after its rest")
	}
}

func TestStoredDrainsOpenWhole(t *testing.T) {
	sample, err := os.ReadFile("testdata/drains-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	all, err := decode(string(sample))
	if err != nil || encode(all) != strings.TrimSpace(string(sample)) {
		t.Errorf("got %s, %v", encode(all), err)
	}
	for _, text := range []string{"{", "[]", `{"formatVersion": 2, "drains": {"a": {}}}`} {
		if all, err := decode(text); !errors.Is(err, errUnreadable) || all == nil || len(all) > 0 {
			t.Errorf("%s: got %v, %v", text, all, err)
		}
	}
}
