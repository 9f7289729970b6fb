#!/usr/bin/env bash
# Replaces an AKS node pool with a new one. Run it again to resume.
#
#   DRAINGUARD_FIX=true rotate-pool.sh my-group my-cluster blue green --node-vm-size Standard_D8s_v5
#
# It plans the drain of blue onto nodes of the same size, before any machine is paid for. It then adds green with the
# mode, count, size, pod limit, labels, taints and zones of blue, but not its autoscaling or Spot priority. Further
# arguments go to az aks nodepool add: --labels and --node-taints add to what was copied, and any other replaces it.
# It plans again, turns off the autoscaler of blue, drains it, and deletes it. A failure undoes none of the earlier steps.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

(($# >= 4)) || refuse "usage: GROUP CLUSTER OLD NEW [arguments of az aks nodepool add]"
group=$1 cluster=$2 old=$3 new=$4
shift 4
[[ $old != "$new" ]] || refuse "the new pool needs another name"
refuse_no_wait "$@"
use_cluster "$group" "$cluster"

# A failed show cannot tell a missing pool from a failed login; a list can.
pools=$(nodepool list --query '[].name' --output tsv)
exists() { grep -qFx -- "$1" <<<"$pools"; }

if ! exists "$old"; then
  exists "$new" || refuse "cluster $cluster has no pool $old"
  say "nothing to do: $new exists and $old does not"
  exit 0
fi

# The pool is known to be in this cluster, so no nodes means that it is empty.
target=(--pool "$old" --missing-ok)
stop() {
  say "$2. Clear the cause and run this again"
  exit "$1"
}

# copy_pool sets mode, count, size, max_pods, labels, taints and zones to those of the old pool.
copy_pool() {
  local keys key value
  mode=$(pool_field "$old" mode)
  count=$(pool_field "$old" count)
  size=$(pool_field "$old" vmSize)
  max_pods=$(pool_field "$old" maxPods)
  zones=$(pool_field "$old" availabilityZones)
  taints=$(pool_field "$old" nodeTaints)
  # shellcheck disable=SC2016 # That is JMESPath's empty object.
  keys=$(pool_field "$old" 'keys(nodeLabels || `{}`)')
  labels=
  for key in $keys; do
    value=$(pool_field "$old" "nodeLabels.\"$key\"")
    labels+=" $key=$value"
  done
}

# take_arguments lays the caller's over those. It leaves the ones that the plan has no use for in others.
take_arguments() {
  local argument option=
  others=()
  for argument; do
    if [[ $argument == -* ]]; then
      option=${argument%%=*}
      case $option in
      --zones | -z) zones= ;;
      --labels | --node-taints | --node-count | -c) ;;
      *) option= ;;
      esac
      [[ -z $option || $argument == *=* ]] || continue
      argument=${argument#"${option:+$option=}"}
    fi
    case $option in
    --zones | -z) zones+=" $argument" ;;
    --labels) labels+=" $argument" ;;
    --node-taints) taints+=" ${argument//,/ }" ;;
    --node-count | -c) count=$argument ;;
    *) others+=("$argument") ;;
    esac
  done
}

# last_of_each keeps the last label or taint of each key, and none of those that AKS sets itself.
last_of_each() {
  tr -s ' \t' '\n' <<<"$1" | awk -F '[=:]' 'NF && $1 !~ /^kubernetes\.azure\.com\// { last[$1] = $0 } END { for (key in last) print last[key] }' |
    LC_ALL=C sort
}

join_by() { (IFS=$1 && shift && echo "$*"); }

# shellcheck disable=SC2086,SC2206 # Labels, taints and zones have no spaces and no wildcards.
add_pool() {
  local spec=name=$new,like=$old,count=$count region item
  local settings=(--name "$new" --mode "$mode" --node-count "$count" --node-vm-size "$size" --max-pods "$max_pods")
  labels=$(last_of_each "$labels")
  taints=$(last_of_each "$taints")
  for item in $labels; do spec+=,label=$item; done
  for item in $taints; do spec+=,taint=$item; done
  [[ -z $labels ]] || settings+=(--labels $labels)
  [[ -z $taints ]] || settings+=(--node-taints "$(join_by , $taints)")
  if [[ -n ${zones// /} ]]; then
    region=$(az aks show --resource-group "$group" --name "$cluster" --query location --output tsv)
    local names=($zones)
    spec+=,zones=$(join_by + "${names[@]/#/$region-}")
    settings+=(--zones $zones)
  fi
  # An empty pool has no pod to place, and no node to copy.
  if [[ $(pool_field "$old" count) != 0 ]]; then
    drainguard plan "${target[@]}" --add-pool "$spec" || stop $? "$new was not added, and $old was not deleted"
  fi
  say "adding $new"
  # az takes the last of a repeated option, so the caller's win.
  nodepool add "${settings[@]}" --output none ${others[@]+"${others[@]}"}
}

if ! exists "$new"; then
  copy_pool
  take_arguments "$@"
  add_pool
fi
state=$(pool_field "$new" provisioningState)
[[ $state == Succeeded ]] || refuse "pool $new is in state $state; run this again once it has Succeeded"

drainguard plan "${target[@]}" || stop $? "$old was not deleted"

autoscaled=$(pool_field "$old" enableAutoScaling)
if [[ $autoscaled == [Tt]rue ]]; then
  say "stopping the autoscaler of $old, which would refill it"
  nodepool update --name "$old" --disable-cluster-autoscaler --output none
fi

drainguard drain "${target[@]}" --yes || stop $? "$old was not deleted, and its autoscaler is off"

say "deleting $old"
nodepool delete --name "$old" --output none
