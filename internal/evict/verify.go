package evict

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/finding"
)

// returnWindow is how long a pod that tolerates the cordon is given to come back.
const returnWindow = 2 * time.Second

// verify reads the nodes, pods and volumes afresh. Success rests on these
// reads, never on a watch, which may lag or have missed something.
func (r *run) verify() bool {
	mayReturn := slices.ContainsFunc(r.Plan.Findings, func(f finding.Finding) bool { return f.Rule == finding.Returns })
	if r.now.Before(r.verifyAt) || r.inFlight > 0 || (mayReturn && r.now.Sub(r.lastProgress) < returnWindow) {
		return false
	}
	ctx, cancel := context.WithTimeout(r.ctx, 2*time.Minute)
	defer cancel()
	// The nodes and their pods are read last, so that nothing slow comes after them.
	judged := slices.Sorted(maps.Keys(r.nodes))
	stranded, err := r.Stranded(ctx, judged)
	if err == nil {
		err = r.reread(ctx)
	}
	if err != nil {
		r.verifyAt = time.Now().Add(500 * time.Millisecond)
		r.stall.noteContact(r, err)
		return false
	}
	if r.updateNodes() && len(r.nodes) == len(judged) && (!r.WaitReady || r.unreadyWorkload() == "") {
		if r.stranded = stranded; finding.Count(stranded, finding.Blocker) > 0 {
			r.block("%s: %s", stranded[0].Rule, stranded[0].Message)
		}
		return r.failure == nil
	}
	if r.verifyAt = time.Now().Add(500 * time.Millisecond); !r.volumes.watching && len(r.stillAttached()) > 0 {
		r.watchVolumes()
	}
	return false
}

func (r *run) reread(ctx context.Context) error {
	nodes, _, err := kube.ListAll[*corev1.Node](ctx, r.Client.CoreV1().Nodes(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	r.seeNodes(nodes, true)
	scopes := slices.Collect(maps.Keys(r.nodes))
	if r.wideWatch {
		scopes = []string{""}
	}
	var lock sync.Mutex
	err = kube.Each(ctx, scopes, func(ctx context.Context, name string) error {
		pods, _, err := kube.ListAll[*corev1.Pod](ctx, r.Client.CoreV1().Pods(""), podsOn(name))
		if err == nil {
			lock.Lock()
			defer lock.Unlock()
			r.seePods(name, pods)
		}
		return err
	})
	if err != nil {
		return err
	}
	attachments, _, err := kube.ListAll[*storagev1.VolumeAttachment](ctx, r.Client.StorageV1().VolumeAttachments(), metav1.ListOptions{})
	if err == nil {
		r.volumes.replace(attachments)
	}
	return err
}
