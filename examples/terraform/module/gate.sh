#!/bin/sh
# Run by main.tf at destroy time, when GATE_* holds the values of the last apply, and with GATE_CHECK when the gate is created.
set -eu
check=${GATE_CHECK:-false}

if ! command -v drainguard >/dev/null; then
  echo "Put drainguard on the PATH of the machine that runs Terraform." >&2
  exit 127
fi

if [ -n "${DRAINGUARD_DRY_RUN:-}${DRAINGUARD_POD_SELECTOR:-}" ]; then
  echo "Unset DRAINGUARD_DRY_RUN and DRAINGUARD_POD_SELECTOR: with either, the gate would open with pods still on the nodes." >&2
  exit 2
fi

# The state cannot be edited during a destroy, so the caller's variables win.
# A value that is only the module's default is not passed on, so that the config file can give it.
# The state of an earlier release lacks some of the values.
pass() {
  [ -n "$(printenv "DRAINGUARD_$1")" ] || [ "$2" = "$3" ] || export "DRAINGUARD_$1=$2"
}
in_home() {
  case $1 in
    \~/*) printf '%s\n' "$HOME/${1#??}" ;;
    *) printf '%s\n' "$1" ;;
  esac
}
pass FIX "$GATE_FIX" false
pass FIX_PDB "${GATE_FIX_PDB:-}" ""
pass SURGE "${GATE_SURGE:-false}" false
pass SURGE_FIRST "${GATE_SURGE_FIRST:-false}" false
pass ALLOW "${GATE_ALLOW:-}" ""
pass CONFIG "$(in_home "${GATE_CONFIG:-}")" ""
pass FORCE "$GATE_FORCE" false
pass DELETE_EMPTYDIR_DATA "$GATE_DELETE_EMPTYDIR_DATA" false
pass TIMEOUT "$GATE_TIMEOUT" 30m
pass DELETE_LOAD_BALANCERS "${GATE_DELETE_LOAD_BALANCERS:-}" ""
pass DELETE_VOLUMES "${GATE_DELETE_VOLUMES:-}" ""
pass DELETE_NODE_CLAIMS "${GATE_DELETE_NODE_CLAIMS:-}" ""
# These add up, so that sparing one more namespace tonight does not expose the others.
if [ -n "${GATE_EXCLUDE_NAMESPACES:-}" ]; then
  export DRAINGUARD_EXCLUDE_NAMESPACE="$GATE_EXCLUDE_NAMESPACES${DRAINGUARD_EXCLUDE_NAMESPACE:+,$DRAINGUARD_EXCLUDE_NAMESPACE}"
fi
# A file that a team shares must not change what kind of teardown this is.
pass SKIP_DRAIN "${GATE_SKIP_DRAIN:-false}" ""
pass WHOLE_CLUSTER false ""
# The nodes are about to be destroyed, whatever a file says.
export DRAINGUARD_RETURNING=false
export DRAINGUARD_ADVISE_VARIABLES=true
kubeconfig=$(in_home "${DRAINGUARD_KUBECONFIG:-$GATE_KUBECONFIG}")

# The gate also runs when it is only replaced or removed, so the state is no consent to what has no undo.
deletes=
for name in DELETE_LOAD_BALANCERS DELETE_VOLUMES DELETE_NODE_CLAIMS; do
  case $(printenv "DRAINGUARD_$name" || true) in
    "" | 0 | f | F | false | False | FALSE) ;;
    *) deletes="$deletes DRAINGUARD_$name=false" ;;
  esac
done
if [ "$GATE_MODE" = teardown ] && [ -n "$deletes" ] && [ "$check" = false ]; then
  consent=${DRAINGUARD_ALLOW_TEARDOWN:-}
  if [ -z "$consent" ] || [ "$consent" != "${GATE_CLUSTER_UID:-$consent}" ]; then
    cat >&2 <<TEXT
This gate deletes cloud resources with no undo, and has no consent for this
cluster, so Terraform stops here, and nothing was changed.
If the cluster is being destroyed, set DRAINGUARD_ALLOW_TEARDOWN to the UID of
its kube-system namespace, which this prints:
  kubectl get namespace kube-system -o 'jsonpath={.metadata.uid}'
If the cluster stays, take the gate out of the state with terraform state rm.
To tear down and delete nothing, set$deletes.
TEXT
    exit 2
  fi
  GATE_CLUSTER_UID=$consent
fi

# Not so for the targets: one variable would redirect every gate in the configuration.
unset DRAINGUARD_POOL DRAINGUARD_SELECTOR DRAINGUARD_ALL_NODES DRAINGUARD_TERRAFORM_PLAN
# The last two flags keep a config file from opening the gate with pods still on the nodes.
set -- "$GATE_MODE" --yes --dry-run=none --pod-selector=
[ -z "$kubeconfig" ] || set -- "$@" "--kubeconfig=$kubeconfig"
[ -z "$GATE_CONTEXT" ] || set -- "$@" "--context=$GATE_CONTEXT"
[ -z "$GATE_CLUSTER_UID" ] || set -- "$@" "--cluster-uid=$GATE_CLUSTER_UID"
[ -z "$GATE_POOL" ] || set -- "$@" "--pool=$GATE_POOL"
[ -z "$GATE_SELECTOR" ] || set -- "$@" "--selector=$GATE_SELECTOR"
# A pool that matches no node may be misspelt, so only the caller's variable lets that pass. All nodes cannot be.
[ "$GATE_ALL_NODES" = false ] || set -- "$@" --all-nodes --missing-ok

if [ "$check" = true ]; then
  drainguard "$@" --dry-run=access && exit
  cat >&2 <<'TEXT'

The gate could not run when its pool is destroyed. Mend the cause above, and apply
again. If the cluster's kubeconfig or its nodes only come later, set the module's
check_on_create to false.
TEXT
  exit 2
fi

# An interrupted Terraform sends this shell SIGKILL. The watcher turns that into
# SIGTERM, so that drainguard undoes its changes instead of draining on alone.
supervise() (
  drainguard "$@" &
  run=$!
  {
    while kill -0 $$; do sleep 1; done
    kill "$run"
  } >/dev/null 2>&1 &
  watcher=$!
  trap 'kill "$watcher" 2>/dev/null' EXIT
  # These reach the whole process group, and a second signal would cut the undo short.
  trap 'exit 3' HUP INT TERM
  wait "$run"
)

code=0
report=$(supervise "$@") || code=$?
# After a refusal, standard error has the report's causes already.
case $code in
  1 | 2) ;;
  *) printf '%s\n' "$report" ;;
esac

# Terraform's error keeps only the end of the output, so the advice comes last.
case $code in
  1) cat >&2 <<'TEXT'

The drain is blocked, so Terraform stops here, and nothing was changed. The
causes are above. The gate has the values of the last apply, so editing the
module's inputs does not help now. Clear the causes, set the DRAINGUARD_*
variables that are advised, or edit the config file. Then run the same
Terraform command again.
TEXT
    ;;
  2) cat >&2 <<'TEXT'

The drain could not start, so Terraform stops here, and nothing was changed.
Mend the cause above. If it is the kubeconfig's path, DRAINGUARD_KUBECONFIG
overrides that. If the cluster is already gone, set
DRAINGUARD_UNREACHABLE_OK=true. If the pool or selector is misspelt, correct it
and apply that first. If it really has no nodes, set DRAINGUARD_MISSING_OK=true.
TEXT
    ;;
  3) cat >&2 <<'TEXT'

The drain did not finish, so Terraform stops here, with the nodes still in use.
Mend the cause above, and run the same Terraform command again. If the drain
only ran out of time, raise the limit, as in DRAINGUARD_TIMEOUT=1h.
TEXT
    ;;
  4) cat >&2 <<'TEXT'

Changes are still in the cluster, so Terraform stops here. Run the restore
command above before you run Terraform again.
TEXT
    ;;
esac
exit "$code"
