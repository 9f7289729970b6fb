// Package e2e runs the drainguard binary against the lab's real control planes.
package e2e

import (
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

func TestMain(m *testing.M) {
	// A build in the middle of the first test could outlast what that has set going. Each use reports the error.
	_, _ = lab.Binary()
	lab.Main(m)
}
