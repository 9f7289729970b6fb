#!/usr/bin/env bash
# Replaces an AKS node pool with a new one. Run it again to resume.
#
#   DRAINGUARD_FIX=true rotate-pool.sh my-group my-cluster blue green --node-vm-size Standard_D8s_v5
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

if ! exists "$new"; then
  # The new pool will have other labels, so this finds every blocker but those of placement.
  drainguard plan "${target[@]}" --assume-replacements || stop $? "$new was not added, and $old was not deleted"
  say "adding $new"
  mode=$(pool_field "$old" mode)
  count=$(pool_field "$old" count)
  # az takes the last of a repeated option, so the caller's win.
  nodepool add --name "$new" --mode "$mode" --node-count "$count" --output none "$@"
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
