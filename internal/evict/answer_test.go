package evict

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The lab's server cannot be made to give all of these: some are from later releases.
func TestAnswersAreSortedByKindNotByCode(t *testing.T) {
	fromBudget := &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: "DisruptionBudget"}}}
	for _, tc := range []struct {
		status metav1.Status
		want   answerKind
	}{
		{metav1.Status{Code: 429, Details: fromBudget}, overBudget},
		{metav1.Status{Code: 403, Details: fromBudget}, overBudget},
		{metav1.Status{Code: 403, Message: "pdb disruptions allowed is negative"}, overBudget},
		{metav1.Status{Code: 429, Message: "Too many requests"}, throttled},
		{metav1.Status{Code: 429, Message: `admission webhook "vm" denied the request: migrating`}, deferred},
		{metav1.Status{Code: 500, Message: `admission webhook "kafka" denied the request: rolling`}, deferred},
		{metav1.Status{Code: 500, Message: "This pod has more than one PodDisruptionBudget"}, overlap},
		{metav1.Status{Code: 500, Message: "etcd is busy"}, lost},
		{metav1.Status{Code: 404, Details: &metav1.StatusDetails{Kind: "pods"}}, podGone},
		{metav1.Status{Code: 404, Details: &metav1.StatusDetails{Kind: "poddisruptionbudgets"}}, lost},
		{metav1.Status{Code: 409, Message: "the UID in the precondition does not match"}, podGone},
		{metav1.Status{Code: 409, Message: "the object has been modified"}, lost},
		{metav1.Status{Code: 403, Message: "cannot create resource"}, forbidden},
	} {
		if got := classify(&apierrors.StatusError{ErrStatus: tc.status}); got.kind != tc.want {
			t.Errorf("%d %q: kind %d, want %d", tc.status.Code, tc.status.Message, got.kind, tc.want)
		}
	}
	if classify(errors.New("connection reset")).kind != lost || classify(nil).kind != accepted {
		t.Error("a lost or a plain answer is sorted wrongly")
	}
}
