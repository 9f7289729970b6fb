#!/bin/sh
# Run by main.tf at destroy time. GATE_* holds the values of the last apply.
set -eu

if [ -n "${DRAINGUARD_DRY_RUN:-}${DRAINGUARD_POD_SELECTOR:-}" ]; then
  echo "Unset DRAINGUARD_DRY_RUN and DRAINGUARD_POD_SELECTOR: with either, the gate would open with pods still on the nodes." >&2
  exit 2
fi

# The state cannot be edited during a destroy, so the caller's variables win.
export DRAINGUARD_FIX="${DRAINGUARD_FIX:-$GATE_FIX}"
export DRAINGUARD_FORCE="${DRAINGUARD_FORCE:-$GATE_FORCE}"
export DRAINGUARD_DELETE_EMPTYDIR_DATA="${DRAINGUARD_DELETE_EMPTYDIR_DATA:-$GATE_DELETE_EMPTYDIR_DATA}"
export DRAINGUARD_TIMEOUT="${DRAINGUARD_TIMEOUT:-$GATE_TIMEOUT}"
kubeconfig=${DRAINGUARD_KUBECONFIG:-$GATE_KUBECONFIG}
case $kubeconfig in
  \~/*) kubeconfig=$HOME/${kubeconfig#??} ;;
esac

# Not so for the targets: one variable would redirect every gate in the configuration.
unset DRAINGUARD_POOL DRAINGUARD_SELECTOR DRAINGUARD_ALL_NODES
set -- "$GATE_MODE" --yes --missing-ok
[ -z "$kubeconfig" ] || set -- "$@" "--kubeconfig=$kubeconfig"
[ -z "$GATE_CONTEXT" ] || set -- "$@" "--context=$GATE_CONTEXT"
[ -z "$GATE_CLUSTER_UID" ] || set -- "$@" "--cluster-uid=$GATE_CLUSTER_UID"
[ -z "$GATE_POOL" ] || set -- "$@" "--pool=$GATE_POOL"
[ -z "$GATE_SELECTOR" ] || set -- "$@" "--selector=$GATE_SELECTOR"
[ "$GATE_ALL_NODES" = false ] || set -- "$@" --all-nodes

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
supervise "$@" || code=$?

# Terraform's error keeps only the end of the output, so the advice comes last.
case $code in
  1) cat >&2 <<'TEXT'

The drain is blocked, so the destroy stops here. The gate has the values of the
last apply; editing them changes nothing until the next. To pass a flag now, set
its variable, as for --fix:

  DRAINGUARD_FIX=true terraform destroy
TEXT
    ;;
  2) cat >&2 <<'TEXT'

The drain could not start, so the destroy stops here. DRAINGUARD_KUBECONFIG
overrides the stored path. If the cluster is already gone, set
DRAINGUARD_UNREACHABLE_OK=true.
TEXT
    ;;
  127) echo "Put drainguard on the PATH of the machine that runs Terraform." >&2 ;;
esac
exit "$code"
