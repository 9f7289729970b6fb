package lab

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

var dumped = []string{
	"nodes", "namespaces", "pods", "deployments.apps", "replicasets.apps", "statefulsets.apps", "daemonsets.apps",
	"replicationcontrollers", "jobs.batch", "cronjobs.batch", "horizontalpodautoscalers.autoscaling",
	"poddisruptionbudgets.policy", "services", "endpointslices.discovery.k8s.io", "resourcequotas",
	"persistentvolumes", "persistentvolumeclaims", "priorityclasses.scheduling.k8s.io",
	"validatingwebhookconfigurations", "mutatingwebhookconfigurations", "clusterpolicies.kyverno.io",
}

// Dump returns the cluster as a YAML List, as kubectl get -o yaml would, without
// managed fields or certificates. More resources may be named.
func (c *Cluster) Dump(more ...string) []byte {
	c.t.Helper()
	var items []any
	for _, resource := range append(dumped[:len(dumped):len(dumped)], more...) {
		for _, object := range c.List(resource) {
			object.SetManagedFields(nil)
			hooks, _ := object.Object["webhooks"].([]any)
			for _, hook := range hooks {
				unstructured.RemoveNestedField(hook.(map[string]any), "clientConfig", "caBundle")
			}
			items = append(items, object.Object)
		}
	}
	out, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	c.Must(err)
	return out
}
