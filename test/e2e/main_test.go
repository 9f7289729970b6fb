// Package e2e runs the drainguard binary against the lab's real control planes.
package e2e

import (
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }
