package undo

import (
	"slices"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// StatePermissions are those to keep records and a heartbeat in a namespace.
func StatePermissions(namespace string) []kube.Permission {
	return kube.Permissions("configmaps", namespace, "get", "list", "create", "update", "delete")
}

// FencePermissions are those to put a fence up and take it down.
func FencePermissions() []kube.Permission {
	const group = ".admissionregistration.k8s.io"
	return slices.Concat(
		kube.Permissions("validatingadmissionpolicies"+group, "", "create", "patch", "delete"),
		kube.Permissions("validatingadmissionpolicybindings"+group, "", "create", "patch", "delete"),
	)
}

// EditPermissions are those to make edits and undo them, apart from StatePermissions.
func EditPermissions(edits []fix.Edit) []kube.Permission {
	var permissions []kube.Permission
	for _, edit := range edits {
		permissions = append(permissions, objectPermissions(edit.Object, edit.Delete, edit.Fence)...)
		if edit.HoldsOff != nil {
			// Only a dry-run create shows that the fence is in force.
			permissions = append(permissions, kube.Permissions("poddisruptionbudgets.policy", edit.Object.Namespace, "create")...)
		}
	}
	return permissions
}

// RestorePermissions are those to undo records, apart from StatePermissions.
func RestorePermissions(records ...*record.Record) []kube.Permission {
	var permissions []kube.Permission
	for _, r := range records {
		permissions = append(permissions, objectPermissions(r.Object, r.Deleted, r.Fenced)...)
	}
	return permissions
}

func objectPermissions(object snapshot.Ref, deleted, fenced bool) []kube.Permission {
	if object.Kind == record.KindCreations {
		return FencePermissions()
	}
	verbs := []string{"get", "patch"}
	if deleted {
		verbs = append(verbs, "delete", "create")
	}
	resource := record.ResourceOf(object.Kind).GroupResource().String()
	permissions := kube.Permissions(resource, object.Namespace, verbs...)
	if fenced {
		permissions = append(permissions, FencePermissions()...)
	}
	return permissions
}
