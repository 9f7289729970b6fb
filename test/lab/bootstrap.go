package lab

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CRD is the YAML of a schemaless custom kind at version v1, for [Cluster.Add].
// The controller manager finds new kinds only every 30 s, so pods whose budget
// depends on their owner's scale should use Widget or Gadget instead.
func CRD(group, kind, plural, scope string) string {
	return CRDAt(group, "v1", kind, plural, scope)
}

// CRDAt is [CRD] at another version.
func CRDAt(group, version, kind, plural, scope string) string {
	return crd(group, version, kind, plural, scope, "{status: {}}")
}

func crd(group, version, kind, plural, scope, subresources string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  scope: %[4]s
  names: {kind: %[2]s, plural: %[3]s}
  versions:
  - name: %[6]s
    served: true
    storage: true
    subresources: %[5]s
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, group, kind, plural, scope, subresources, version)
}

const adminBinding = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: lab-admins}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "` + adminGroup + `"}]
`

// bootstrap runs before the controller manager starts, so that it knows the custom kinds.
func (p *plane) bootstrap() error {
	err := p.apply(strings.Join([]string{
		adminBinding,
		crd("lab.example.com", "v1", "Widget", "widgets", "Namespaced",
			"{scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}"),
		crd("lab.example.com", "v1", "Gadget", "gadgets", "Namespaced", "{}"),
	}, "\n---\n"))
	if err != nil {
		return err
	}
	return p.await("the system namespaces", func() error {
		var errs []error
		for _, name := range []string{"default", "kube-system", "kube-public", "kube-node-lease"} {
			_, err := p.client.CoreV1().Namespaces().Get(p.ctx, name, metav1.GetOptions{})
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
}

// warmUp sends one workload through every component, so that no test mistakes
// a controller that is still starting for a cluster that has gone quiet.
func (p *plane) warmUp() error {
	for _, item := range []any{Node("warm-up"), Deployment("warm-up/app", 1), PDB("warm-up/app").MinAvailable("1")} {
		if err := p.add(item); err != nil {
			return err
		}
	}
	if err := p.settle(); err != nil {
		return err
	}
	return p.reset()
}
