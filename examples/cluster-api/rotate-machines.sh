#!/usr/bin/env bash
# Replaces the Machines of a MachineDeployment, and deletes each only once drainguard
# has emptied its node. Run it again to resume.
#
#   DRAINGUARD_FIX=true rotate-machines.sh management.yaml workload.yaml my-namespace my-workers
#
# It uses the current context of each kubeconfig, and labels the nodes drainguard-rotate. It counts on no extra node, so
# scale up by one first if the others lack room. It takes one Machine at a time, unless DRAINGUARD_MAX_UNAVAILABLE
# allows more, and before each it waits until all are Running. MACHINE_TIMEOUT_SECONDS (1800) limits each batch and each wait.
set -euo pipefail

# Nodes do not name their MachineDeployment for sure, so they get this label.
mark=drainguard-rotate
patience=${MACHINE_TIMEOUT_SECONDS:-1800}

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
refuse() {
  say "$@"
  exit 2
}

(($# == 4)) || refuse "usage: MANAGEMENT_KUBECONFIG WORKLOAD_KUBECONFIG NAMESPACE MACHINEDEPLOYMENT"
[[ $patience =~ ^[1-9][0-9]*$ ]] || refuse "MACHINE_TIMEOUT_SECONDS must be a number of seconds"
[[ -z ${DRAINGUARD_DRY_RUN:-}${DRAINGUARD_POD_SELECTOR:-} ]] ||
  refuse "unset DRAINGUARD_DRY_RUN and DRAINGUARD_POD_SELECTOR; to rehearse, run drainguard roll --dry-run"
export management_kubeconfig=$1 namespace=$3 deployment=$4
workload_kubeconfig=$2
# drainguard must see the cluster that kubectl checks below.
unset DRAINGUARD_CONTEXT DRAINGUARD_CLUSTER DRAINGUARD_SERVER
# Cluster API's own drain deletes scratch data too.
export DRAINGUARD_DELETE_EMPTYDIR_DATA=${DRAINGUARD_DELETE_EMPTYDIR_DATA:-true}
export DRAINGUARD_MAX_UNAVAILABLE=${DRAINGUARD_MAX_UNAVAILABLE:-1}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

workload() { kubectl --kubeconfig="$workload_kubeconfig" "$@"; }
management() { kubectl --kubeconfig="$management_kubeconfig" --namespace="$namespace" "$@"; }
# The kinds are given in full, because other projects have some of the same names.
deployment_field() { management get "machinedeployments.cluster.x-k8s.io/$deployment" --output="jsonpath={$1}"; }
machines() { management get machines.cluster.x-k8s.io --selector="$ours" "$@"; }
# each_machine TEMPLATE prints a line for each of the deployment's Machines.
each_machine() { machines --output="jsonpath={range .items[*]}$1{\"\\n\"}{end}"; }

# These two are the roll's command and its check.
delete_machine() {
  local name
  name=$(each_machine '{.metadata.name} {.status.nodeRef.name}' | awk '$2 == ENVIRON["NODE_NAME"] { print $1 }')
  management delete "machines.cluster.x-k8s.io/${name:?no Machine has this node}" --wait=false
}
all_running() {
  local wanted states running
  wanted=$(deployment_field .spec.replicas)
  states=$(each_machine '{.status.phase}{.metadata.deletionTimestamp}')
  running=$(grep -cx Running <<<"$states" || true)
  echo "$running of $wanted Machines are Running"
  ((running >= wanted))
}

# A Node of the same name in another cluster would be drained in vain.
check_workload_cluster() {
  local owners annotations='.metadata.annotations.cluster\.x-k8s\.io'
  owners=$(workload get nodes --output="jsonpath={range .items[*]}{$annotations/cluster-namespace}/{$annotations/cluster-name}{\"\\n\"}{end}")
  grep -qFx -- "$namespace/$cluster" <<<"$owners" || refuse "no node in $workload_kubeconfig belongs to Cluster $namespace/$cluster"
}

# print_rules prints the namespace's MachineDrainRules, with the objects that they select by.
# Cluster API has that kind from v1.9.
print_rules() {
  local version kinds
  version=$(deployment_field .apiVersion)
  kinds=$(management get --raw "/apis/$version")
  if [[ $kinds == *'"machinedrainrules"'* ]]; then
    management get machinedrainrules.cluster.x-k8s.io --output=json
  fi
  machines --output=json
  management get "clusters.cluster.x-k8s.io/$cluster" --output=json
}

cluster=$(deployment_field .spec.clusterName)
export ours=cluster.x-k8s.io/cluster-name=$cluster,cluster.x-k8s.io/deployment-name=$deployment
check_workload_cluster
print_rules >"$scratch/rules.json"
export steps=$scratch/steps.sh
{
  echo 'set -euo pipefail'
  declare -f management deployment_field machines each_machine delete_machine all_running
  echo '"$@"'
} >"$steps"

# A roll that is resumed keeps to the nodes that it began with, so it does no harm to label their successors.
of_machines=$(each_machine '{.status.nodeRef.name}')
present=$(workload get nodes --output='jsonpath={range .items[*]}{.metadata.name}{"\n"}{end}')
nodes=$(grep -Fx -- "$of_machines" <<<"$present" || true)
# shellcheck disable=SC2086 # A node's name has no space.
[[ -z $nodes ]] || workload label nodes $nodes --overwrite "$mark=$deployment" >/dev/null

# shellcheck disable=SC2016 # The check's own shell expands it.
drainguard roll --kubeconfig="$workload_kubeconfig" --selector="$mark=$deployment" --drain-rules="$scratch/rules.json" --yes \
  --expect=replace --node-timeout="${patience}s" --check='bash "$steps" all_running' -- bash "$steps" delete_machine

workload label nodes --selector="$mark=$deployment" "$mark-" >/dev/null
say "every Machine of $deployment has been replaced"
