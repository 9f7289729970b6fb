package lab

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"
)

// Annotations on a pod or its template that tell the kubelet stand-in what to do.
const (
	// HealthAnnotation holds a [Health].
	HealthAnnotation = "lab.example.com/health"
	// StopAfterAnnotation holds how long the pod takes to stop, such as "3s".
	// Its grace period cuts that short.
	StopAfterAnnotation = "lab.example.com/stop-after"
)

// Health is what becomes of a pod's containers.
type Health string

// NeverReady and OOMKilled pods stay in phase Running; a Completed one has Succeeded.
const (
	Healthy    Health = ""
	NeverReady Health = "never-ready"
	OOMKilled  Health = "oom-killed"
	Completed  Health = "completed"
)

// SetHealth changes one running pod, but not its replacement.
func (c *Cluster) SetHealth(pod *corev1.Pod, health Health) {
	c.t.Helper()
	c.Patch("pods", Key(pod), fmt.Sprintf(`{metadata: {annotations: {%q: %q}}}`, HealthAnnotation, health))
	c.Until(Key(pod)+" to change", func() bool {
		now, err := c.Client.CoreV1().Pods(pod.Namespace).Get(c.Ctx, pod.Name, metav1.GetOptions{})
		return err == nil && !needsKubelet(now)
	})
}

// MarkUnreachable does what the node lifecycle controller does when a kubelet
// falls silent. From then on nothing starts or finishes stopping on the node.
func (c *Cluster) MarkUnreachable(node string) {
	c.t.Helper()
	c.Patch("nodes", node, `{spec: {taints: [
		{key: node.kubernetes.io/unreachable, effect: NoSchedule},
		{key: node.kubernetes.io/unreachable, effect: NoExecute}]}}`)
	c.Patch("nodes", node, `{status: {conditions: [{type: Ready, status: Unknown, reason: NodeStatusUnknown}]}}`, "status")
	c.Until("the kubelet to fall silent", func() bool {
		return c.plane.kubelet.unreachable(&corev1.Pod{Spec: corev1.PodSpec{NodeName: node}})
	})
	for _, pod := range c.PodsOn(node) {
		pods := c.Client.CoreV1().Pods(pod.Namespace)
		c.Must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
			pod, err := pods.Get(c.Ctx, pod.Name, metav1.GetOptions{})
			if err == nil {
				setCondition(pod, corev1.PodReady, false)
				_, err = pods.UpdateStatus(c.Ctx, pod, metav1.UpdateOptions{})
			}
			return err
		}))
	}
}

// LetStop ends a slow stop now. Any goroutine may call it.
func (c *Cluster) LetStop(pod string) {
	id, patch := objectMeta(pod), fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, StopAfterAnnotation)
	_, _ = c.Client.CoreV1().Pods(id.Namespace).Patch(c.Ctx, id.Name, types.MergePatchType, patch, metav1.PatchOptions{})
}

// BackdateDeletion makes a terminating pod look as if it was deleted long ago.
// The API does not allow that, so it rewrites the pod in etcd.
func (c *Cluster) BackdateDeletion(pod string, by time.Duration) {
	c.t.Helper()
	storage, key := c.plane.storage(), "/registry/pods/"+pod
	stored, err := storage.Get(c.Ctx, key)
	c.Must(err)
	if len(stored.Kvs) == 0 {
		c.t.Fatalf("lab: there is no pod %s", pod)
	}
	codec, object := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), &corev1.Pod{}
	_, _, err = codec.Decode(stored.Kvs[0].Value, nil, object)
	c.Must(err)
	object.APIVersion, object.Kind = "v1", "Pod"
	object.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(-by).Truncate(time.Second)))
	value, err := runtime.Encode(codec, object)
	c.Must(err)
	_, err = storage.Put(c.Ctx, key, string(value))
	c.Must(err)
	c.Until(pod+" to be backdated", func() bool {
		return c.Get("pods", pod).GetDeletionTimestamp().Equal(object.DeletionTimestamp)
	})
}

func healthOf(pod *corev1.Pod) Health { return Health(pod.Annotations[HealthAnnotation]) }

func needsKubelet(pod *corev1.Pod) bool {
	switch {
	case pod.Spec.NodeName == "":
		return false
	case pod.DeletionTimestamp != nil:
		// At zero the kubelet has done its part, and only finalizers remain.
		return pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds > 0
	case finished(pod):
		return false
	}
	health := healthOf(pod)
	return pod.Status.Phase != corev1.PodRunning || health == Completed || IsReady(pod) != (health == Healthy)
}

// started returns the pod with the status that its health calls for.
func (k *kubelet) started(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	now, health := metav1.Now(), healthOf(pod)
	pod.Status.Phase = corev1.PodRunning
	if health == Completed {
		pod.Status.Phase = corev1.PodSucceeded
	}
	if pod.Status.PodIP == "" {
		// Endpoints may not be loopback addresses. Nothing dials these, which
		// come from a range reserved for tests.
		n := k.addresses.Add(1)
		pod.Status.PodIP = fmt.Sprintf("198.18.%d.%d", n/250%256, n%250+1)
		pod.Status.StartTime = &now
	}
	setCondition(pod, corev1.PodScheduled, true)
	setCondition(pod, corev1.PodInitialized, true)
	setCondition(pod, corev1.ContainersReady, health == Healthy)
	setCondition(pod, corev1.PodReady, health == Healthy)
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: health == Healthy}
		switch health {
		case Healthy:
			status.State.Running = &corev1.ContainerStateRunning{StartedAt: now}
		case Completed:
			status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: now}
		default:
			last := &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, FinishedAt: now}
			if health == OOMKilled {
				last.Reason, last.ExitCode = "OOMKilled", 137
			}
			status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
			status.LastTerminationState.Terminated, status.RestartCount = last, 7
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
	}
	return pod
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	status := corev1.ConditionFalse
	if holds {
		status = corev1.ConditionTrue
	}
	if condition(pod, kind).Status == status {
		return
	}
	others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	pod.Status.Conditions = append(others, corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: metav1.Now()})
}
