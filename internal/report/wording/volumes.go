package wording

import (
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
)

var volumeManual = []Entry{
	{
		ID:      rules.VolumeReleased,
		Summary: "An eviction or the destroy would delete a volume",
		Why: "The claim has been deleted, and lasts only while a pod uses it. " +
			"Once those pods are evicted the claim goes, and the reclaim policy Delete destroys the disk. " +
			"AKS deletes the disks in its node resource group with the cluster, even those that Retain or an exclusion was to keep.",
		Example: "A StatefulSet's claim that was deleted by mistake, and has been Terminating since.",
		Fix: "Set the volume's persistentVolumeReclaimPolicy to Retain, or on AKS move the disk to another resource group. " +
			"If the data is meant to go, pass --allow volume-released.",
	},
	{
		ID:      rules.VolumeStranded,
		Summary: "Data lives only on a target",
		Why: "A bound local volume is tied to a target, a pod there can write to a hostPath that is not one of the node's system paths, " +
			"or the targets have every healthy replica of a Longhorn volume. " +
			"Its pod cannot start elsewhere, or starts without the data, which goes with the machine.",
		Example: "A StatefulSet on local-path storage.",
		Fix:     "Move the data and delete the claim. If the machine is only rebooting, pass --returning.",
	},
}

func writeVolume(w *writer, fact finding.Fact) {
	switch f := fact.(type) {
	case rules.GoesWithCluster:
		w.say("%s.", capitalize(f.Why))
		w.now("To keep the data, first move the disk, or a snapshot of it, to another resource group.")
		w.adviseException("If the data is meant to go, or has been copied, pass %s.")
	case rules.Released:
		w.say("Claim %s has been deleted, and lasts only as long as %s. "+
			"The eviction releases volume %s, whose reclaim policy is Delete, so its data is destroyed.",
			f.Claim.Path(), w.pods(), f.Volume.Name)
		w.runNow("To keep the disk, set its policy to Retain. It then needs a new claim:",
			"kubectl", "patch", "persistentvolume", f.Volume.Name, "--type=merge",
			`--patch={"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
		w.adviseException("If the data is meant to go, pass %s.")
	case rules.Stranded:
		w.say("The data of claim %s is in local volume %s on %s. ", f.Claim.Path(), f.Ref.Name, f.Nodes[0])
		if f.Unpinned {
			w.say("Unless that hostPath is a shared mount, it is lost with the machine.")
		} else {
			w.say("No pod can use it elsewhere, and it is lost with the machine.")
		}
		w.now("Move the data and delete the claim.")
		adviseReturning(w)
		w.adviseException("If the data is disposable, pass %s.")
	case rules.InHostDirectory:
		w.say("%s can write to %s on the node's own disk. ", capitalize(w.pods()), plaintext.List(f.Paths))
		w.say("A replacement starts without that data, which goes with the machine.")
		w.now("Move the data to a claim, or mount the path read-only.")
		adviseReturning(w)
		w.adviseException("If the data is disposable, or the path is a mount that all nodes share, pass %s.")
	case rules.LastReplica:
		w.say("Longhorn volume %s has a replica on %s and no healthy one off the targets, so it is lost with the machines.",
			f.Volume, f.Node)
		w.now("Give it a replica on a node that stays. If the machine will come back, pass %s.", finding.Allowing(rules.VolumeStranded))
	}
}
