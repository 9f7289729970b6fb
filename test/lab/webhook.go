package lab

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

// WebhookSpec describes a validating webhook for [Cluster.AddWebhook].
type WebhookSpec struct {
	// Name names the ValidatingWebhookConfiguration.
	Name string
	// Backend is the key of the workload that serves it, and of its Service.
	Backend string
	// Hook names the webhook inside the configuration; by default NAME.example.com.
	Hook string
	// Rules default to the creation of pods.
	Rules []registrationv1.RuleWithOperations
	// Except lists namespaces that it does not cover.
	Except []string
	// FailOpen sets failurePolicy to Ignore.
	FailOpen bool
	// Edit makes any other change to the configuration.
	Edit func(*registrationv1.ValidatingWebhookConfiguration)
}

// Intercept is a webhook rule, such as Intercept("", "pods/eviction", "CREATE").
func Intercept(group, resource string, operations ...registrationv1.OperationType) registrationv1.RuleWithOperations {
	return registrationv1.RuleWithOperations{Operations: operations, Rule: registrationv1.Rule{
		APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: []string{resource},
	}}
}

// Handler judges a request: nil admits it, and a status denies it.
type Handler func(*admissionv1.AdmissionRequest) *metav1.Status

// Webhook is a real admission webhook on its Service's loopback address. It
// answers only while one of its backend's pods is Ready, and by default admits all.
type Webhook struct {
	cluster *Cluster
	backend metav1.ObjectMeta
	handler atomic.Pointer[Handler]
	calls   atomic.Int64
	// patch, if set, is the JSON patch that it answers with.
	patch []byte
}

// Handle sets the handler, which is called from many goroutines.
func (w *Webhook) Handle(handler Handler) { w.handler.Store(&handler) }

// Calls counts the API server's calls, answered or not.
func (w *Webhook) Calls() int { return int(w.calls.Load()) }

// AddWebhook adds the Service and the configuration, and returns once the API
// server enforces it. Add and settle the backend first if it covers its own pods.
func (c *Cluster) AddWebhook(spec WebhookSpec) *Webhook {
	c.t.Helper()
	w := &Webhook{cluster: c, backend: objectMeta(spec.Backend)}
	client := w.serve(w.review)
	hook := registrationv1.ValidatingWebhook{
		Name: cmp.Or(spec.Hook, spec.Name+".example.com"), ClientConfig: client, Rules: spec.Rules,
		FailurePolicy: new(registrationv1.Fail), SideEffects: new(registrationv1.SideEffectClassNoneOnDryRun),
		AdmissionReviewVersions: []string{"v1"},
	}
	if len(hook.Rules) == 0 {
		hook.Rules = append(hook.Rules, Intercept("", "pods", "CREATE"))
	}
	if spec.FailOpen {
		hook.FailurePolicy = new(registrationv1.Ignore)
	}
	if len(spec.Except) > 0 {
		hook.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: spec.Except},
		}}
	}
	config := &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: objectMeta(spec.Name), Webhooks: []registrationv1.ValidatingWebhook{hook},
	}
	if spec.Edit != nil {
		spec.Edit(config)
	}
	c.Add(config)
	w.awaitEnforced(spec.Name, client)
	return w
}

// AddMutator adds a webhook that applies a JSON patch to each new pod of a
// namespace, and returns once it does. Add and settle the backend first.
func (c *Cluster) AddMutator(backend, namespace, patch string) {
	c.t.Helper()
	w := &Webhook{cluster: c, backend: objectMeta(backend), patch: []byte(patch)}
	c.Add(&registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: objectMeta(w.backend.Name),
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: w.backend.Name + ".example.com", ClientConfig: w.serve(w.review), AdmissionReviewVersions: []string{"v1"},
			Rules:             []registrationv1.RuleWithOperations{Intercept("", "pods", "CREATE")},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			SideEffects:       new(registrationv1.SideEffectClassNone),
		}},
	})
	probe := Pod(namespace + "/probe").Object().(*corev1.Pod)
	c.Until(backend+" to be called", func() bool {
		_, _ = c.Client.CoreV1().Pods(namespace).Create(c.Ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return w.Calls() > 0
	})
}

// awaitEnforced registers a probe after the webhook. The API server learns of
// both through one watch, so once it calls the probe it knows the webhook.
func (w *Webhook) awaitEnforced(name string, client registrationv1.WebhookClientConfig) {
	c := w.cluster
	c.t.Helper()
	client.Service = client.Service.DeepCopy()
	client.Service.Path = new("/probe")
	c.Add(&registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: objectMeta(name + "-probe"),
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "probe.example.com", ClientConfig: client, AdmissionReviewVersions: []string{"v1"},
			Rules:       []registrationv1.RuleWithOperations{Intercept("", "limitranges", "CREATE")},
			SideEffects: new(registrationv1.SideEffectClassNone),
		}},
	})
	probe := func() error {
		_, err := c.Client.CoreV1().LimitRanges("default").Create(c.Ctx,
			&corev1.LimitRange{ObjectMeta: objectMeta("probe")}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	c.Until(name+" to be enforced", func() bool { return probe() != nil })
	c.Delete("validatingwebhookconfigurations", name+"-probe")
}

func (w *Webhook) serve(handler http.HandlerFunc) registrationv1.WebhookClientConfig {
	c, key := w.cluster, Key(&w.backend)
	c.t.Helper()
	c.Add(Service(key))
	service, err := c.Client.CoreV1().Services(w.backend.Namespace).Get(c.Ctx, w.backend.Name, metav1.GetOptions{})
	c.Must(err)
	// Any free port will do, and keeps apart planes that hand out the same IP.
	listener, err := net.Listen("tcp", net.JoinHostPort(service.Spec.ClusterIP, "0"))
	c.Must(err)
	port := int32(listener.Addr().(*net.TCPAddr).Port)
	c.Patch("services", key, fmt.Sprintf("{spec: {ports: [{port: %d}]}}", port))

	certificate, private, err := cert.GenerateSelfSignedCertKey(service.Name+"."+service.Namespace+".svc", nil, nil)
	c.Must(err)
	pair, err := tls.X509KeyPair(certificate, private)
	c.Must(err)
	server := &http.Server{
		Handler: handler, TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}},
		ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	c.t.Cleanup(func() { _ = server.Close() })
	return registrationv1.WebhookClientConfig{
		CABundle: certificate,
		Service:  &registrationv1.ServiceReference{Namespace: service.Namespace, Name: service.Name, Port: &port},
	}
}

// abortUnlessReady drops a call, as a Service with no endpoints does.
func (w *Webhook) abortUnlessReady(in *http.Request) {
	// A live list, since a cache could answer for a backend that has just gone.
	pods, err := w.cluster.Client.CoreV1().Pods(w.backend.Namespace).
		List(in.Context(), metav1.ListOptions{LabelSelector: "app=" + w.backend.Name})
	if err != nil || !slices.ContainsFunc(pointers(pods.Items), IsReady) {
		panic(http.ErrAbortHandler)
	}
}

func (w *Webhook) review(out http.ResponseWriter, in *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(in.Body).Decode(&review); err != nil || in.URL.Path == "/probe" {
		http.Error(out, "not a review", http.StatusBadRequest)
		return
	}
	w.calls.Add(1)
	w.abortUnlessReady(in)
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID}
	if handler := w.handler.Load(); handler != nil && *handler != nil {
		response.Result = (*handler)(review.Request)
	}
	response.Allowed = response.Result == nil
	if w.patch != nil {
		response.Patch, response.PatchType = w.patch, new(admissionv1.PatchTypeJSONPatch)
	}
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}
