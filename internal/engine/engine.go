// Package engine runs drainguard's commands: it plans, asks for approval,
// applies fixes, evicts, verifies and undoes. Typed options go in and a Result
// comes out. For watch, a View follows the cluster and a Guard holds the fixes.
// The package prints nothing and knows no command line.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/source"
)

// Config says which cluster an Engine works on, and how.
type Config struct {
	// REST is the connection. It may be nil if Files has paths.
	REST *rest.Config
	// NoCluster does without a connection or files. That is enough for a Terraform plan that touches no node.
	NoCluster bool
	// Files, if it has paths, is what Plan and Audit read instead of the cluster.
	Files Files
	// Context names the cluster for people. The default is the server's address.
	Context string
	// Implicit is set when the user did not name the cluster, as with a kubeconfig's
	// current context. Teardown then needs ClusterUID.
	Implicit bool
	// ClusterUID, if set, is the UID that the kube-system namespace must have.
	ClusterUID string
	// UnreachableOK makes it a success that nothing answers at the cluster's address.
	UnreachableOK bool
	// StateNamespace is where the undo records are. The default is kube-system.
	StateNamespace string

	// Timeout bounds each call, but for its undo and a command that Fix runs. Zero means no limit, and nil DefaultTimeout.
	Timeout *time.Duration
	// RequestTimeout bounds each request but a watch. Zero means no limit.
	RequestTimeout time.Duration

	// Clock drives every timestamp, pause and poll. The default is the real one.
	// Timeouts are context deadlines, which always follow real time.
	Clock clock.WithTicker
	// Log gets a line for each step. The zero value discards them.
	Log zerolog.Logger
}

// Files are dumps, snapshots or manifests.
type Files = source.Files

// Engine runs commands on one cluster. It keeps no state between calls, which may overlap.
type Engine struct {
	config Config
	// client is nil when only files are read.
	client *kube.Client
}

// New prepares an Engine. It sends no request.
func New(config Config) (*Engine, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	config.StateNamespace = cmp.Or(config.StateNamespace, metav1.NamespaceSystem)
	if config.Clock == nil {
		config.Clock = clock.RealClock{}
	}
	if len(config.Files.Paths) > 0 || config.NoCluster {
		return &Engine{config: config}, nil
	}
	if config.REST == nil {
		return nil, errors.New("the engine needs a connection, or files to read")
	}
	options := kube.Options{Context: config.Context, RequestTimeout: config.RequestTimeout, Clock: config.Clock}
	client, err := kube.NewClient(config.REST, options)
	if err != nil {
		return nil, err
	}
	return &Engine{config: config, client: client}, nil
}

// call is the state of one call to an Engine.
type call struct {
	Config
	client  *kube.Client
	started time.Time
	// timeout is zero for no limit.
	timeout time.Duration
	// untimed ends with the caller's context, but not with Timeout.
	untimed context.Context
	// uidMatches is set once the cluster has been seen to have ClusterUID.
	uidMatches bool
	result     Result
}

func (e *Engine) newCall(ctx context.Context) *call {
	return &call{Config: e.config, client: e.client, started: e.config.Clock.Now(), untimed: ctx}
}

// do runs one call under the timeout, unless its options have a fault. An error that ends it early is Undecided.
func (e *Engine) do(ctx context.Context, fault error, steps func(context.Context, *call) error) Result {
	c := e.newCall(ctx)
	c.timeout = ptr.Deref(c.Timeout, DefaultTimeout)
	c.result.Verdict = plan.Unknown
	c.result.Started = c.started
	if c.client != nil {
		c.result.Context = c.client.Context
		c.result.Cluster.Server = c.client.Server
	}
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("timed out after %s (%s)", c.timeout, option.Timeout))
		defer cancel()
	}
	if fault == nil {
		fault = steps(ctx, c)
	}
	if fault != nil {
		c.result.fail(Undecided, withCause(ctx, fault))
	}
	return c.result
}

// withCause puts the timeout or signal that ended a context in front of the error that it led to.
func withCause(ctx context.Context, err error) error {
	cause := context.Cause(ctx)
	if cause == nil || errors.Is(err, cause) {
		return err
	}
	return fmt.Errorf("%w: %w", cause, err)
}
