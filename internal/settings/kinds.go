package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/option"
)

// Kind is what a setting takes, in the words of an error.
type Kind string

// The kinds of setting.
const (
	Switch   Kind = "true or false"
	Number   Kind = "a whole number"
	Duration Kind = "a length of time, such as 10m"
	Text     Kind = "one value"
	List     Kind = "a value, or a list of values"
	DryRun   Kind = "true, false, client or server"
)

// Refusal is the error for a value of another kind. It does not repeat the value, which may be a token.
func (k Kind) Refusal(name option.Name) error { return fmt.Errorf("%s takes %s", string(name), k) }

// Kinds has every setting of every command, so that any front end can tell a misspelt key from another command's.
var Kinds = byName(map[Kind]string{
	Switch: `advise-variables all all-nodes all-pdbs assume-no-pdbs assume-replacements best-effort delete-emptydir-data
		delete-load-balancers delete-node-claims delete-volumes details disable-compression disable-eviction evict-webhooks
		external field-managers fix force ignore-daemonsets insecure-skip-tls-verify keep-cordon keep-fixes missing-ok no-probe
		returning skip-drain stop surge surge-first unreachable-ok verbose wait-ready whole-cluster yes`,
	Number:   `grace-period max-parallel-nodes skip-wait-for-delete-timeout`,
	Duration: `balancer-wait for max-hold node-timeout renew-every soak stall-timeout timeout unreachable-wait`,
	Text: `as as-uid certificate-authority check client-certificate client-key cluster cluster-uid config context default-namespace
		drain-rules expect fail-on fix-method health-url kubeconfig log-format max-surge max-unavailable metrics-address notify-url
		output pod-selector request-timeout selector server state-namespace terraform-cluster terraform-plan tls-server-name token user`,
	List:   `add-pool allow as-group change exclude-namespace fix-pdb from generated-by namespace pool`,
	DryRun: `dry-run`,
})

func byName(names map[Kind]string) map[option.Name]Kind {
	kinds := map[option.Name]Kind{}
	for kind, list := range names {
		for _, name := range strings.Fields(list) {
			kinds[option.Name(name)] = kind
		}
	}
	return kinds
}

// An unset shell variable must not quietly drop one of these. The Guards say where a call may write.
var (
	Guards = []option.Name{
		option.ClusterUID, option.Context, option.Kubeconfig, option.Server, option.StateNamespace,
		option.Namespace, option.ExcludeNamespace,
	}
	NeverEmpty = slices.Concat(Guards, []option.Name{
		option.GeneratedBy, option.Selector, option.Pool, option.From, option.Change, option.DrainRules, option.Config,
		option.AddPool, option.TerraformPlan, option.Check,
	})
)
