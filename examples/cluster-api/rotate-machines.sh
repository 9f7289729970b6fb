#!/usr/bin/env bash
# Replaces the Machines of a MachineDeployment one at a time. A pre-drain hook
# holds each until drainguard has emptied its node. Run it again to resume.
#
#   DRAINGUARD_FIX=true rotate-machines.sh management.yaml workload.yaml my-namespace my-workers
set -euo pipefail

hook=pre-drain.delete.hook.machine.cluster.x-k8s.io/drainguard
# Tells the Machines still to go from their replacements, across runs.
mark=drainguard-rotate
patience=${MACHINE_TIMEOUT_SECONDS:-1800}

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

stop() {
  say "${@:2}"
  exit "$1"
}

(($# == 4)) || stop 2 "usage: MANAGEMENT_KUBECONFIG WORKLOAD_KUBECONFIG NAMESPACE MACHINEDEPLOYMENT"
[[ $patience =~ ^[1-9][0-9]*$ ]] || stop 2 "MACHINE_TIMEOUT_SECONDS must be a number of seconds"
[[ -z ${DRAINGUARD_DRY_RUN:-}${DRAINGUARD_POD_SELECTOR:-} ]] ||
  stop 2 "unset DRAINGUARD_DRY_RUN and DRAINGUARD_POD_SELECTOR; to rehearse, run drainguard plan"
management_kubeconfig=$1 workload_kubeconfig=$2 namespace=$3 deployment=$4
# drainguard must see the cluster that kubectl checks below.
unset DRAINGUARD_CONTEXT DRAINGUARD_CLUSTER DRAINGUARD_SERVER
# Cluster API's own drain deletes scratch data too.
export DRAINGUARD_DELETE_EMPTYDIR_DATA=${DRAINGUARD_DELETE_EMPTYDIR_DATA:-true}
rules=$(mktemp)
trap 'rm -f "$rules"' EXIT

management() { kubectl --kubeconfig="$management_kubeconfig" --namespace="$namespace" "$@"; }

# In full, because other projects have kinds of the same names.
machines=machines.cluster.x-k8s.io
deployment_field() { management get "machinedeployments.cluster.x-k8s.io/$deployment" --output="jsonpath={$1}"; }

# each_machine SELECTOR TEMPLATE prints a line for each of the deployment's Machines.
each_machine() {
  management get "$machines" --selector="$ours$1" --output="jsonpath={range .items[*]}$2{\"\\n\"}{end}"
}

# A Node that is missing counts as drained, which is safe only in the right cluster.
check_workload_cluster() {
  local owners annotations='.metadata.annotations.cluster\.x-k8s\.io'
  owners=$(kubectl --kubeconfig="$workload_kubeconfig" get nodes \
    --output="jsonpath={range .items[*]}{$annotations/cluster-namespace}/{$annotations/cluster-name}{\"\\n\"}{end}")
  grep -qFx -- "$namespace/$cluster" <<<"$owners" ||
    stop 2 "no node in $workload_kubeconfig belongs to Cluster $namespace/$cluster"
}

await_replicas() {
  local deadline=$((SECONDS + patience)) wanted states running
  while :; do
    wanted=$(deployment_field .spec.replicas)
    states=$(each_machine "" '{.status.phase}{.metadata.deletionTimestamp}')
    running=$(grep -cx Running <<<"$states" || true)
    ((running < wanted)) || return 0
    ((SECONDS < deadline)) || stop 3 "only $running of $wanted Machines are Running"
    sleep 2
  done
}

# save_rules MACHINE writes the namespace's MachineDrainRules, with the objects that they select by.
# Cluster API has that kind from v1.9.
save_rules() {
  local version kinds
  version=$(deployment_field .apiVersion)
  kinds=$(management get --raw "/apis/$version")
  if [[ $kinds == *'"machinedrainrules"'* ]]; then
    management get machinedrainrules.cluster.x-k8s.io --output=json >"$rules"
  else
    : >"$rules"
  fi
  management get "$1" "clusters.cluster.x-k8s.io/$cluster" --output=json >>"$rules"
}

rotate() {
  local machine=$machines/$1 found node deleting
  found=$(management get "$machine" --ignore-not-found --output='jsonpath={.status.nodeRef.name}/{.metadata.deletionTimestamp}')
  [[ -n $found ]] || return 0
  node=${found%/*} deleting=${found#*/}
  local target=("$node" --kubeconfig="$workload_kubeconfig" --missing-ok --drain-rules="$rules")
  save_rules "$machine"

  if [[ -z $deleting ]]; then
    await_replicas
    # A deletion cannot be taken back, so find out first.
    [[ -z $node ]] || drainguard plan "${target[@]}" || stop $? "$1 was not deleted. Clear the cause and run this again"
    management annotate "$machine" --overwrite "$hook=drainguard"
    management delete "$machine" --wait=false
  fi
  [[ -z $node ]] || drainguard drain "${target[@]}" --yes || stop $? "the hook still holds $1. Clear the cause and run this again"
  management annotate "$machine" "$hook-"
  management wait "$machine" --for=delete --timeout="${patience}s"
}

cluster=$(deployment_field .spec.clusterName)
ours=cluster.x-k8s.io/cluster-name=$cluster,cluster.x-k8s.io/deployment-name=$deployment
check_workload_cluster

# Sorted by the time of deletion, so that a Machine that a failed run left held goes first.
marked() { each_machine ",$mark" '{.metadata.deletionTimestamp}/{.metadata.name}' | LC_ALL=C sort -t/ -k1,1r -k2 | cut -d/ -f2; }
pending=$(marked)
if [[ -z $pending ]]; then
  management label "$machines" --selector="$ours" "$mark=true"
  pending=$(marked)
fi
[[ -n $pending ]] || stop 2 "MachineDeployment $namespace/$deployment has no Machines"

# On its own descriptor, because a login plugin may read standard input.
while IFS= read -r -u 3 name; do
  say "rotating $name"
  rotate "$name"
done 3<<<"$pending"
await_replicas
say "every Machine of $deployment has been replaced"
