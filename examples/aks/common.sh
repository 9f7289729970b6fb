# shellcheck shell=bash
# Sourced by the scripts beside it.

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

refuse() {
  say "$@"
  exit 2
}

# use_cluster GROUP CLUSTER makes sure that az and drainguard mean the same
# cluster. Otherwise one would be drained and the other lose a pool.
use_cluster() {
  local server field host
  in_cluster=(--resource-group "$1" --cluster-name "$2")
  export DRAINGUARD_CONTEXT=${DRAINGUARD_CONTEXT:-$2}
  server=$(kubectl config view --minify --kubeconfig="${DRAINGUARD_KUBECONFIG:-}" \
    --context="$DRAINGUARD_CONTEXT" --output='jsonpath={.clusters[0].cluster.server}') ||
    refuse "run az aks get-credentials, or set DRAINGUARD_CONTEXT"
  server=${DRAINGUARD_SERVER:-$server}
  for field in fqdn privateFqdn; do
    host=$(az aks show --resource-group "$1" --name "$2" --query "$field" --output tsv)
    if [[ -n $host && ($server == "https://$host" || $server == "https://$host":*) ]]; then
      return
    fi
  done
  refuse "context $DRAINGUARD_CONTEXT does not point at cluster $2 in $1"
}

nodepool() { az aks nodepool "$1" "${in_cluster[@]}" "${@:2}"; }

pool_field() { nodepool show --name "$1" --query "$2" --output tsv; }

# Each script must see an operation end before it takes the next step.
refuse_no_wait() {
  local argument
  for argument; do
    [[ $argument != --no-w* ]] || refuse "--no-wait cannot be used here"
  done
}

# AKS's own drain deletes scratch data too.
export DRAINGUARD_DELETE_EMPTYDIR_DATA=${DRAINGUARD_DELETE_EMPTYDIR_DATA:-true}

if [[ -n ${DRAINGUARD_DRY_RUN:-}${DRAINGUARD_POD_SELECTOR:-} ]]; then
  refuse "unset DRAINGUARD_DRY_RUN and DRAINGUARD_POD_SELECTOR; to rehearse, run drainguard plan"
fi
