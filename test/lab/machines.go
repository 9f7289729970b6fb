package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Machines stands in for whatever reboots or replaces the nodes. Like ssh, its command returns while the node is still Ready.
type Machines struct {
	MachineSpec
	cluster *Cluster
	dir     string

	mu      sync.Mutex
	calls   []Call
	faults  []string
	out     int
	mostOut int
	failing map[string]bool
	working sync.WaitGroup
	// The machines of call number keptFrom and later stay down until letBack is closed.
	keptFrom int
	letBack  chan struct{}
}

// MachineSpec says what the command does to a node.
type MachineSpec struct {
	// Takes is the time until the node is Ready again, and DaemonsTake how much longer its DaemonSets' pods need.
	Takes, DaemonsTake time.Duration
	// Replace deletes the node, and adds "NAME-next" in its place.
	Replace bool
}

// Call is one run of the command, with the node as it then was.
type Call struct {
	Node *corev1.Node
	// Told has NODE_IP, NODE_ZONE and NODE_PROVIDER_ID.
	Told []string
	At   time.Time
	// Pods are those on the node that a drain would move.
	Pods []string
}

// machineScript hands the call to the test. It gives up if the test has ended.
const machineScript = `call=$0/$NODE_NAME.$$
printf '%s\n' "$NODE_NAME" "$NODE_IP" "$NODE_ZONE" "$NODE_PROVIDER_ID" >"$call.new" && mv "$call.new" "$call.call"
until [ -f "$call.code" ]; do [ -d "$0" ] || exit 1; sleep 0.02; done
echo "asked for $NODE_NAME"
exit "$(cat "$call.code")"`

// AddMachines gives every node a boot ID, and serves the command until the test ends.
func (c *Cluster) AddMachines(spec MachineSpec) *Machines {
	c.t.Helper()
	dir, err := scratchDir("machines-")
	c.Must(err)
	m := &Machines{MachineSpec: spec, cluster: c, dir: dir, failing: map[string]bool{}}
	for _, node := range c.List("nodes") {
		c.Patch("nodes", node.GetName(), `{status: {nodeInfo: {bootID: first}}}`, "status")
	}
	c.t.Cleanup(func() {
		m.working.Wait()
		c.Must(os.RemoveAll(dir))
	})
	c.Background(20*time.Millisecond, m.serve)
	return m
}

// Command is what follows "--".
func (m *Machines) Command() []string { return []string{"sh", "-c", machineScript, m.dir} }

// Fail makes the command exit 7 for a node, and do nothing.
func (m *Machines) Fail(node string, fails bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failing[node] = fails
}

// KeepDown keeps the machines down from that run of the command on, counted from 1, until the test lets them come back.
func (m *Machines) KeepDown(fromCall int) (letBack func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	gate := make(chan struct{})
	m.keptFrom = fromCall
	m.letBack = gate
	letBack = sync.OnceFunc(func() { close(gate) })
	m.cluster.t.Cleanup(letBack)
	return letBack
}

// downtime returns a wait for the machine of the latest call to be due back.
func (m *Machines) downtime() (await func()) {
	due := time.After(m.Takes)
	gate, isKept := m.letBack, len(m.calls) >= m.keptFrom
	return func() {
		<-due
		if gate != nil && isKept {
			<-gate
		}
	}
}

// Calls lists the runs of the command so far.
func (m *Machines) Calls() []Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls)
}

// Faults waits for the machines, and lists each time that one was taken down open or with pods, or was reopened before it was back.
func (m *Machines) Faults() []string {
	m.working.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.faults)
}

// MostOut is the most machines that were down at once.
func (m *Machines) MostOut() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.mostOut
}

func (m *Machines) fault(format string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faults = append(m.faults, fmt.Sprintf(format, args...))
}

func (m *Machines) serve(ctx context.Context) {
	paths, _ := filepath.Glob(filepath.Join(m.dir, "*.call"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		_ = os.Remove(path)
		lines := strings.Split(string(text), "\n")
		code := "0"
		if err := m.Take(ctx, lines[0], lines[1:4]...); err != nil {
			code = "7"
		}
		answer := strings.TrimSuffix(path, ".call")
		_ = os.WriteFile(answer+".new", []byte(code), 0o600)
		_ = os.Rename(answer+".new", answer+".code")
	}
}

// Take does what the command asks for. It is for the stand-ins of other commands.
func (m *Machines) Take(ctx context.Context, name string, told ...string) error {
	node, err := m.cluster.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		m.fault("the command ran for %s: %v", name, err)
		return err
	}
	call := Call{Node: node, Told: told, At: time.Now()}
	err = m.cluster.Try(func(c *Cluster) {
		for _, pod := range c.PodsOn(name) {
			if _, isStatic := pod.Annotations[corev1.MirrorPodAnnotationKey]; !isDaemon(pod) && !isStatic && !finished(pod) {
				call.Pods = append(call.Pods, Key(pod))
			}
		}
	})
	if err != nil || len(call.Pods) > 0 || !node.Spec.Unschedulable {
		m.fault("the command ran for %s with pods %v, and cordoned %t (%v)", name, call.Pods, node.Spec.Unschedulable, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, call)
	if m.failing[name] {
		return fmt.Errorf("the command is to fail for %s", name)
	}
	m.out++
	m.mostOut = max(m.mostOut, m.out)
	awaitBack := m.downtime()
	m.working.Go(func() {
		work := m.reboot
		if m.Replace {
			work = m.replace
		}
		if err := m.cluster.Try(func(c *Cluster) { work(c, node, awaitBack) }); err != nil {
			m.fault("machine %s: %v", name, err)
		}
	})
	return nil
}

func isDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

func (m *Machines) comeBack() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.out--
}

func (m *Machines) reboot(c *Cluster, node *corev1.Node, awaitBack func()) {
	name := node.Name
	wantCordoned := func(when string) {
		if c.Get("nodes", name).Object["spec"].(map[string]any)["unschedulable"] != true {
			m.fault("%s was reopened before %s", name, when)
		}
	}
	time.Sleep(m.Takes / 3)
	wantCordoned("it went down")
	c.Patch("nodes", name, `{status: {conditions: [{type: Ready, status: Unknown}]}}`, "status")
	daemons := slices.DeleteFunc(c.PodsOn(name), func(pod *corev1.Pod) bool { return !isDaemon(pod) || !IsReady(pod) })
	for _, pod := range daemons {
		c.SetHealth(pod, NeverReady)
	}
	awaitBack()
	wantCordoned("it had booted")
	if len(daemons) == 0 {
		m.comeBack()
	}
	booted := fmt.Sprintf(`{status: {nodeInfo: {bootID: %q}, conditions: [{type: Ready, status: "True"}]}}`, rand.Text())
	c.Patch("nodes", name, booted, "status")
	if len(daemons) == 0 {
		return
	}
	time.Sleep(m.DaemonsTake)
	wantCordoned("its DaemonSets' pods were Ready")
	m.comeBack()
	for _, pod := range daemons {
		c.SetHealth(pod, Healthy)
	}
}

func (m *Machines) replace(c *Cluster, node *corev1.Node, awaitBack func()) {
	time.Sleep(m.Takes / 3)
	c.Delete("nodes", node.Name)
	awaitBack()
	next := Node(node.Name + "-next").With(func(n *corev1.Node) {
		n.Labels = maps.Clone(node.Labels)
		n.Labels[corev1.LabelHostname] = n.Name
		delete(n.Labels, corev1.LabelNodeExcludeBalancers)
		n.Annotations = maps.Clone(node.Annotations)
		maps.DeleteFunc(n.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, "cluster.x-k8s.io/") })
		n.Status.Allocatable = node.Status.Allocatable
		n.Status.Capacity = node.Status.Capacity
	})
	m.comeBack()
	c.Add(next)
}
