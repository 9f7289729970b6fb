package lab

import (
	"encoding/json"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AddAggregatedAPI registers GROUP/v1 behind the real aggregator, and returns once it is available. Like a webhook, it answers only
// while a pod of its backend is Ready. A reset leaves APIServices alone, so it needs a [Dedicated] cluster.
func (c *Cluster) AddAggregatedAPI(group, backend string) {
	c.t.Helper()
	w := &Webhook{cluster: c, backend: objectMeta(backend)}
	service := w.serve(func(out http.ResponseWriter, in *http.Request) {
		w.abortUnlessReady(in)
		if in.URL.Path != "/apis/"+group+"/v1" {
			http.NotFound(out, in)
			return
		}
		out.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(out).Encode(metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: group + "/v1",
			APIResources: []metav1.APIResource{{Name: "readings", Kind: "Reading", Namespaced: true, Verbs: []string{"get"}}},
		})
	}).Service
	c.Apply(fmt.Sprintf(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.%s}, spec: {
  group: %[1]s, version: v1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true,
  service: {namespace: %s, name: %s, port: %d}}}`, group, service.Namespace, service.Name, *service.Port))
	c.Await("the aggregated API", func() error {
		_, err := c.Client.Discovery().ServerResourcesForGroupVersion(group + "/v1")
		return err
	})
}
