// Package cloud stands in for AKS, EKS and GKE, and for their Terraform providers.
//
// Its resources have the real types and attributes. Their pools make and remove nodes in a lab, and drain them as
// each cloud is documented to. Where a cloud waits for minutes, the stand-in waits until nothing more is going to happen.
package cloud

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// Cloud runs the node pools of one lab cluster.
type Cloud struct {
	cluster *lab.Cluster

	mu sync.Mutex
	// pools has each pool's nodes, oldest first, and made counts the nodes that a pool has ever had.
	pools map[string][]string
	made  map[string]int
	// held, if set, keeps a new pool back until a drain has done all that it can without it.
	held *heldPool
}

type heldPool struct {
	release        func()
	released, made chan struct{}
}

// CreateSlowly makes the next new pool take longer than a drain takes to start, as a real one does.
func (c *Cloud) CreateSlowly() {
	released := make(chan struct{})
	c.held = &heldPool{release: sync.OnceFunc(func() { close(released) }), released: released, made: make(chan struct{})}
}

// cpus are the machine sizes that the stand-in sells.
var cpus = map[string]string{"small": "2", "medium": "4", "large": "8"}

// pool is what the three clouds' pools have in common.
type pool struct {
	label, name, machine string
	count                int
}

// drainKind is how a cloud empties a node.
type drainKind int

const (
	// evictOrFail obeys PDBs, and fails the operation if they do not give way.
	evictOrFail drainKind = iota
	// evictThenKill removes the pods that are left.
	evictThenKill
	kill
)

// ErrDrain is in the message of an apply that a drain has held up for good.
var ErrDrain = errors.New("the drain timed out")

func (c *Cloud) nodesOf(name string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.pools[name])
}

func (c *Cloud) create(p pool) error {
	if len(c.nodesOf(p.name)) > 0 {
		return fmt.Errorf("pool %s already exists", p.name)
	}
	if c.held != nil {
		<-c.held.released
		defer close(c.held.made)
	}
	return c.addNodes(p, p.count)
}

func (c *Cloud) addNodes(p pool, count int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cluster.Try(func(cluster *lab.Cluster) {
		for range count {
			c.made[p.name]++
			name := fmt.Sprint(p.name, "-", c.made[p.name])
			cluster.Add(lab.Node(name).Label(p.label, p.name).Label(corev1.LabelInstanceTypeStable, p.machine).Has("cpu", cpus[p.machine]))
			c.pools[p.name] = append(c.pools[p.name], name)
		}
	})
}

func (c *Cloud) remove(name string, nodes []string, kind drainKind) error {
	stuck, err := c.evict(nodes, kind)
	if err == nil && stuck != nil && kind == evictOrFail && c.held != nil {
		c.held.release()
		<-c.held.made
		stuck, err = c.evict(nodes, kind)
	}
	switch {
	case err != nil:
		return err
	case stuck != nil && kind == evictOrFail:
		return fmt.Errorf("%w: %v", ErrDrain, stuck)
	}
	if err := c.cluster.Try(func(cluster *lab.Cluster) { destroy(cluster, nodes) }); err != nil {
		return err
	}
	if c.held != nil {
		c.held.release()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pools[name] = slices.DeleteFunc(c.pools[name], func(node string) bool { return slices.Contains(nodes, node) })
	return nil
}

func (c *Cloud) evict(nodes []string, kind drainKind) (stuck map[string]string, err error) {
	err = c.cluster.Try(func(cluster *lab.Cluster) {
		if kind == kill {
			cluster.Cordon(nodes...)
			return
		}
		drained := cluster.RealDrain(nodes, "--force", "--delete-emptydir-data")
		// The scheduler may have picked one of the nodes just before its cordon.
		if drained.Finished() && len(drained.Returned) > 0 {
			drained = cluster.RealDrain(nodes, "--force", "--delete-emptydir-data")
		}
		if !drained.Finished() {
			stuck = drained.Stuck
		}
	})
	return stuck, err
}

// destroy removes the machines. The pods go at once here, where Kubernetes would take a minute to collect them.
func destroy(cluster *lab.Cluster, nodes []string) {
	for _, node := range nodes {
		cluster.Delete("nodes", node)
	}
	for _, node := range nodes {
		for _, pod := range cluster.PodsOn(node) {
			_ = cluster.Client.CoreV1().Pods(pod.Namespace).Delete(cluster.Ctx, pod.Name, *metav1.NewDeleteOptions(0))
		}
	}
}

func (c *Cloud) delete(name string, kind drainKind) error {
	return c.remove(name, c.nodesOf(name), kind)
}

// resize removes the newest nodes. A real cloud may pick others.
func (c *Cloud) resize(p pool, kind drainKind) error {
	nodes := c.nodesOf(p.name)
	if p.count >= len(nodes) {
		return c.addNodes(p, p.count-len(nodes))
	}
	return c.remove(p.name, nodes[p.count:], kind)
}

// upgrade replaces one node at a time. With surge, the new one comes first.
func (c *Cloud) upgrade(p pool, kind drainKind, surge bool) error {
	for _, node := range c.nodesOf(p.name) {
		steps := []func() error{
			func() error { return c.remove(p.name, []string{node}, kind) },
			func() error { return c.addNodes(p, 1) },
		}
		if surge {
			slices.Reverse(steps)
		}
		if err := inTurn(steps...); err != nil {
			return err
		}
	}
	return nil
}

// deleteCluster takes every node without a drain. The control plane stays, for the test to look at.
func (c *Cloud) deleteCluster() error {
	for name := range c.made {
		if err := c.delete(name, kill); err != nil {
			return err
		}
	}
	return nil
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
