package wording

import (
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

var inputManual = []Entry{
	{
		ID:      rules.Permission,
		Summary: "Permissions are missing",
		Why: "A list was refused or failed, or a write would be refused. " +
			"If the verdict could depend on it, the verdict is unknown and the exit code 2.",
		Example: "An identity that may patch nodes but not list DaemonSets.",
		Fix:     "Grant the permission that the finding names. examples/rbac has a role for each job.",
	},
	{
		ID:      rules.InputIncomplete,
		Summary: "The files lack some kinds",
		Why: "Kinds of which the files contain nothing count as empty, so the result may differ from the cluster's. " +
			"Pods whose owners or claims are not in the files are taken to have them. " +
			"This rule also names the files of a folder or an archive that were skipped or could not be read.",
		Example: "A dump of only nodes, pods and PDBs.",
		Fix:     "Use drainguard snapshot, which saves all that the planner reads.",
	},
	{
		ID:      rules.ExceptionExpired,
		Summary: "An exception has passed its date",
		Why:     "An entry under allow in the config file has an until that is over, so what it accepted blocks again.",
		Example: "A team's PDB was accepted until the end of last month.",
		Fix:     "Mend what the exception was for and remove the entry, or give it a later date.",
	},
}

const grantAdvice = "Grant what is missing; examples/rbac has a role for each job."

func writeInput(w *writer, fact finding.Fact) {
	switch f := fact.(type) {
	case rules.Unread:
		writeUnread(w, f)
	case rules.MayNot:
		w.say("The permission to %s is missing.", f.Permission)
		w.now(grantAdvice)
		if f.StateNamespace != "" {
			w.now("Or %s.", record.StateAdvice(f.StateNamespace))
		}
	case rules.HeadroomUnread:
		w.say("The drain needs a new node, and cluster-autoscaler's status, which tells if it may add one, could not be read: %s.", f.Why)
		w.now("Grant get on configmaps/%s in kube-system.", snapshot.AutoscalerStatus)
	case rules.VolumesAbsent:
		w.say("Pods on the targets mount claims, and the files contain no PersistentVolumes. " +
			"Data that is local to a target, or tied to a zone, goes unseen.")
		w.now("Add the output of kubectl get pv,pvc -A -o yaml, or use drainguard snapshot.")
	case rules.KindsAbsent:
		w.say("The files contain none of these kinds, which count as empty: %s.", strings.Join(f.Kinds, ", "))
	case rules.FilesSkipped:
		files := plaintext.Plural(len(f.Files), "file")
		if w.ShowsAll {
			w.say("Skipped %s with nothing that the planner reads: %s.", files, strings.Join(f.Files, ", "))
		} else {
			w.say("Skipped %s with nothing that the planner reads (-o json lists all): %s.", files, plaintext.List(f.Files))
		}
	case rules.NotRendered:
		w.say("What the change's %s objects install was not judged.", plaintext.List(f.Kinds))
		w.now("Render it, and add it to the change.")
	case rules.NodesAbsent:
		w.say("Pods run on nodes that the files lack: %s. No pod can be placed there.", plaintext.List(f.Nodes))
		w.now("Add the output of kubectl get nodes -o yaml.")
	case rules.Expired:
		w.say("The exception %s expired at %s, and no longer applies.", f.Exception, expiry(f.Until))
		if f.Reason != "" {
			w.note("its reason was: %s", f.Reason)
		}
		w.now("Remove it from the config file, or give it a later date.")
	}
}

func writeUnread(w *writer, f rules.Unread) {
	switch {
	case f.File != "":
		w.say("%s seems meant to have objects of kind %s, but %s.", f.File, f.Kind, f.Error)
		w.now("Make that file again with kubectl get -o yaml, or take it out.")
	case f.Forbidden:
		w.say("The permission to list %s is missing.", f.Resource)
		w.now(grantAdvice)
	default:
		w.say("Could not list %s: %s.", f.Resource, f.Error)
		w.now("Check the API server, then try again.")
	}
	if w.Undecided {
		w.say(" The verdict could depend on them.")
	}
}

func expiry(until time.Time) string {
	const day = 24 * time.Hour
	if until.Equal(until.Truncate(day)) {
		return "the end of " + until.UTC().Add(-day).Format(time.DateOnly)
	}
	return until.Format(time.RFC3339)
}
