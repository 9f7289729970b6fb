package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/source"
	"github.com/drainguard/drainguard/internal/status"
)

var errNeedsCluster = errors.New("this needs a cluster, and only files were given")

func (c *call) offline() bool { return c.client == nil }

func (c *call) source() source.Cluster {
	return source.Cluster{Client: c.client, StateNamespace: c.StateNamespace}
}

// withDeletions also reads what decides whether objects can be deleted.
func (c *call) withDeletions() source.Cluster {
	cluster := c.source()
	cluster.Deletions = true
	return cluster
}

// beforeDestroy also reads what stands for things in the cloud.
func (c *call) beforeDestroy() source.Cluster {
	cluster := c.withDeletions()
	cluster.Cloud = true
	return cluster
}

// load reads the files if there are any, else the cluster.
func (c *call) load(ctx context.Context, cluster source.Cluster) (*snapshot.Snapshot, error) {
	if c.offline() {
		return c.loadFiles(ctx)
	}
	if err := c.checkCluster(ctx); err != nil {
		return nil, err
	}
	snap, err := cluster.Snapshot(ctx)
	if err == nil {
		c.noteCluster(snap)
	}
	return snap, err
}

func (c *call) noteCluster(snap *snapshot.Snapshot) {
	c.result.Cluster.Version = snap.ServerVersion
	c.result.Cluster.UID = systemUID(snap)
}

// systemUID is empty if the snapshot lacks the kube-system namespace.
func systemUID(snap *snapshot.Snapshot) string {
	for _, namespace := range snap.Namespaces {
		if namespace.Name == metav1.NamespaceSystem {
			return string(namespace.UID)
		}
	}
	return ""
}

// readKinds reads a part of the cluster afresh. A list that fails is an error.
func (c *call) readKinds(ctx context.Context, kinds []string) (*snapshot.Snapshot, error) {
	cluster := c.source()
	cluster.Only = kinds
	now, err := cluster.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if len(now.Unread) > 0 {
		return nil, fmt.Errorf("list %s: %s", now.Unread[0].Resource, now.Unread[0].Error)
	}
	return now, nil
}

// checkCluster makes sure that the cluster is the one meant.
func (c *call) checkCluster(ctx context.Context) error {
	if c.offline() {
		return errNeedsCluster
	}
	if c.ClusterUID == "" {
		return nil
	}
	system, err := c.client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("check %s: %w", option.ClusterUID, c.client.Explain(err))
	}
	if string(system.UID) != c.ClusterUID {
		const format = "this is another cluster: kube-system in context %s has UID %s, and %s is %s; check the context"
		return fmt.Errorf(format, c.client.Context, system.UID, option.ClusterUID, c.ClusterUID)
	}
	c.uidMatches = true
	return nil
}

func (c *call) loadFiles(ctx context.Context) (*snapshot.Snapshot, error) {
	files := c.Files
	files.Now = c.Clock.Now()
	snap, err := awaitInput(ctx, files.Snapshot)
	if err != nil {
		return nil, err
	}
	c.result.Context = snap.Context
	c.noteCluster(snap)
	c.result.Cluster.Files = files.Names()
	// Files that are no saved snapshot get the present time.
	if !snap.TakenAt.Equal(files.Now) {
		c.result.Cluster.TakenAt = snap.TakenAt
	}
	return snap, c.checkFileUID(snap)
}

// awaitInput leaves a read to end with the process, since one of standard input cannot be cancelled.
func awaitInput[T any](ctx context.Context, read func() (*T, error)) (*T, error) {
	type answer struct {
		value *T
		err   error
	}
	done := make(chan answer, 1)
	go func() {
		value, err := read()
		done <- answer{value, err}
	}()
	select {
	case <-ctx.Done():
		return nil, errors.New("gave up waiting for input")
	case a := <-done:
		return a.value, a.err
	}
}

func (c *call) checkFileUID(snap *snapshot.Snapshot) error {
	if c.ClusterUID == "" || systemUID(snap) == c.ClusterUID {
		return nil
	}
	return fmt.Errorf("the files contain no kube-system namespace with the UID of %s; they may be from another cluster", option.ClusterUID)
}

// clusterIsGone reports whether UnreachableOK applies.
func (c *call) clusterIsGone() bool {
	if !c.UnreachableOK || c.offline() {
		return false
	}
	if c.Implicit && c.ClusterUID != "" && !c.uidMatches {
		// Only the UID says which cluster is meant, and it could not be checked.
		return false
	}
	return c.client.StaysGone(c.untimed)
}

// excuseIfGone returns the error of a first read, unless UnreachableOK makes it nothing to do.
func (c *call) excuseIfGone(err error) error {
	if !c.UnreachableOK && !c.offline() && kube.Gone(err) {
		return fmt.Errorf("%w, or pass %s if the cluster has been destroyed", err, option.UnreachableOK)
	}
	if !c.clusterIsGone() {
		return err
	}
	why := fmt.Sprintf("nothing answers at %s, and %s takes the cluster to be gone", c.client.Server, option.UnreachableOK)
	c.nothingToDo(status.CaveatClusterGone, why)
	return nil
}

func (c *call) nothingToDo(reason status.CaveatReason, why string) {
	c.result.NothingToDo = why
	c.result.Verdict = plan.Drainable
	c.result.addCaveat(reason, "%s", why)
	if c.result.Run != nil {
		c.result.Run.Phase = status.Done
	}
}

// checkNamespacesExist keeps a misspelt name from reading as a clean result.
func checkNamespacesExist(snap *snapshot.Snapshot, names []string) error {
	known := []string{metav1.NamespaceDefault}
	for _, namespace := range snap.Namespaces {
		known = append(known, namespace.Name)
	}
	for _, pod := range snap.Pods {
		known = append(known, pod.Namespace)
	}
	unread := slices.IndexFunc(snap.Unread, func(u snapshot.Unread) bool { return u.Kind == snapshot.KindNamespace })
	for _, name := range names {
		if !slices.Contains(known, name) && unread >= 0 {
			why := wording.Message(rules.Unreadable(snap.Unread[unread], false))
			return fmt.Errorf("cannot tell whether namespace %q exists. %s", name, why)
		}
		if !slices.Contains(known, name) {
			nearest := strings.Join(snapshot.Nearest(name, known), ", ")
			return fmt.Errorf("there is no namespace %q; did you mean %s?", name, nearest)
		}
	}
	return nil
}
