package kube_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

// Time is simulated here, so the durations are exact.
func TestRetry(t *testing.T) {
	down := apierrors.NewServiceUnavailable("restarting")
	forbidden := apierrors.NewForbidden(corev1.Resource("nodes"), "a", errors.New("no"))
	hang := errors.New("hangs until it is cancelled")
	const anyTime = -1
	for name, tc := range map[string]struct {
		retry kube.Retry
		// The last answer repeats.
		answers []error
		want    error
		took    time.Duration
	}{
		"passes in the end":       {kube.Retry{Timeout: time.Minute}, []error{down, down, nil}, nil, anyTime},
		"a refusal is final":      {kube.Retry{Timeout: time.Minute}, []error{forbidden, nil}, forbidden, 0},
		"a server that starts up": {kube.Retry{Timeout: time.Minute}, []error{down, forbidden, nil}, nil, anyTime},
		"and still refuses":       {kube.Retry{Timeout: time.Minute}, []error{down, forbidden}, forbidden, anyTime},
		"an outage":               {kube.Retry{Timeout: time.Second, PendingTimeout: time.Minute}, []error{down}, down, time.Second},
		"no timeout is one try":   {kube.Retry{PendingTimeout: time.Minute}, []error{down, nil}, down, 0},
		"pending gets longer": {
			kube.Retry{Timeout: time.Second, PendingTimeout: time.Minute}, []error{kube.ErrNotYet}, kube.ErrNotYet, time.Minute,
		},
		"a hang keeps the real error": {kube.Retry{Timeout: 2 * time.Hour}, []error{down, hang}, down, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tc.retry.Clock = clock.RealClock{}
				start := time.Now()
				attempts := 0
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				err := tc.retry.Do(ctx, func(ctx context.Context) error {
					answer := tc.answers[min(attempts, len(tc.answers)-1)]
					attempts++
					if errors.Is(answer, hang) {
						<-ctx.Done()
						return ctx.Err()
					}
					return answer
				})
				if took := time.Since(start); !errors.Is(err, tc.want) || (tc.took != anyTime && took != tc.took) {
					t.Errorf("got %v after %s, want %v after %s", err, took, tc.want, tc.took)
				}
			})
		})
	}
}

func TestListAllReadsEveryPageOrNothing(t *testing.T) {
	server := kubetest.New(t)
	for i := range 1001 {
		server.Put(snapshottest.Node(fmt.Sprint("node-", i)))
	}
	nodes, version, err := kube.ListAll[*corev1.Node](t.Context(), server.Client().Nodes(), metav1.ListOptions{})
	if pages := len(server.Requests(kubetest.Is("list", "nodes"))); err != nil || len(nodes) != 1001 || pages != 2 {
		t.Fatalf("got %d nodes in %d pages, and %v", len(nodes), pages, err)
	}
	if version != "1001" {
		t.Errorf("the resourceVersion is %q", version)
	}

	server.Intercept(func(kubetest.Request) error {
		if len(server.Requests(kubetest.Is("list", "nodes"))) > 3 {
			return apierrors.NewResourceExpired("the second page is too late")
		}
		return nil
	})
	nodes, _, err = kube.ListAll[*corev1.Node](t.Context(), server.Client().Nodes(), metav1.ListOptions{})
	if !apierrors.IsResourceExpired(err) || nodes != nil {
		t.Errorf("a list that lost its second page gave %d nodes and %v", len(nodes), err)
	}
}
