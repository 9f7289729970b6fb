package wording

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/record"
)

var traceManual = []Entry{
	{
		ID:      rules.LeftOver,
		Summary: "An earlier run was not restored",
		Why: "The cluster has undo records: held by a live run such as watch, kept on purpose, " +
			"left by a killed run, or unreadable. " +
			"Or it has an unfinished roll, a node that was uncordoned and is still out of the load balancers, " +
			"a fence whose record is lost, or an object that still has drainguard among its field managers.",
		Example: "Terraform was interrupted during a destroy.",
		Fix:     "Run drainguard restore --all, or for a field manager drainguard restore --field-managers.",
	},
}

func writeTrace(w *writer, fact finding.Fact) {
	switch f := fact.(type) {
	case rules.OutOfBalancers:
		w.say("A drain took it out of the load balancers. It has been uncordoned since, and still gets no traffic from them.")
		w.runNow("Put it back in:", "kubectl", "label", "node", w.Subject.Name, corev1.LabelNodeExcludeBalancers+"-")
	case rules.UnrestoredRun:
		if f.Roll != nil {
			writeUnfinishedRoll(w, f)
			return
		}
		state, advice := "ended without restoring", "Put them back:"
		if f.Kept {
			state = "kept"
		} else if f.SeemsAlive {
			state, advice = "was alive a moment ago, and holds", "It puts them back by itself. If it has died, run:"
		}
		w.say("Run %s %s its changes to %s.", f.ID, state, plaintext.List(plaintext.Strings(w.Objects)))
		w.runNow(advice, "drainguard", "restore", f.ID)
	case rules.UnreadableRecord:
		w.say("%s.", capitalize(f.Err.Error()))
	case rules.OutOfReplicaSet:
		pod := w.Pods[0]
		w.say("Run %s took pod %s out of its ReplicaSet, so another tool would not wait for its successor.", pod.Handover.Run, pod.Name)
		w.runNow("If that run has ended, put it back:", "drainguard", "restore", pod.Handover.Run)
	case rules.LostFence:
		if f.Copy == nil {
			w.say("A change may be left: %s.", f.Why)
			return
		}
		w.say("%s is %s, and its record is lost. The fence has a copy.", f.Copy.Object, f.Copy.Summary())
		w.runNow("Put it back:", "drainguard", "restore", "--all")
	case rules.FencesUnseen:
		w.say("Fences whose record is lost were not looked for: %v.", f.Err)
	case rules.StillManager:
		if record.IsSyncer(w.Subject) {
			w.say("%s still has rules by which it ignores drainguard's changes, and their record is lost.", w.Subject)
			w.now("Take those rules out of spec.ignoreDifferences or spec.ignore. It then puts the objects back itself.")
			return
		}
		w.say("An earlier run has left the field manager drainguard in the managedFields of %s. "+
			"A server-side apply that changes those fields, as Helm 4 makes, fails on a conflict with it.", w.Subject)
		w.runNow("Give the fields back:", "drainguard", "restore", "--field-managers")
	}
}

func writeUnfinishedRoll(w *writer, f rules.UnrestoredRun) {
	if f.SeemsAlive {
		w.say("Run %s was alive a moment ago, and is %s.", f.ID, f.Roll.Summary())
		return
	}
	w.say("Run %s, %s, has stopped.", f.ID, f.Roll.Summary())
	w.runNow("Its own command resumes it. To abandon it, and reopen its nodes:", "drainguard", "restore", f.ID)
}
