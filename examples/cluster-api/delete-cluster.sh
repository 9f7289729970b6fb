#!/usr/bin/env bash
# Deletes a Cluster after its load balancers have gone, since they would keep its network from being deleted.
# drainguard lists them and asks first, unless DRAINGUARD_YES=true is set. Run it again to resume.
#
#   DRAINGUARD_DELETE_VOLUMES=true delete-cluster.sh management.yaml workload.yaml my-namespace my-cluster
set -euo pipefail

stop() {
  printf '%s: %s\n' "${0##*/}" "${*:2}" >&2
  exit "$1"
}

(($# == 4)) || stop 2 "usage: MANAGEMENT_KUBECONFIG WORKLOAD_KUBECONFIG NAMESPACE CLUSTER"
management_kubeconfig=$1 workload_kubeconfig=$2 namespace=$3 name=$4
# drainguard must see the cluster that kubectl checks below.
unset DRAINGUARD_CONTEXT DRAINGUARD_CLUSTER DRAINGUARD_SERVER
[[ -z ${DRAINGUARD_DRY_RUN:-} ]] || stop 2 "unset DRAINGUARD_DRY_RUN; to rehearse, run drainguard teardown --dry-run"

management() { kubectl --kubeconfig="$management_kubeconfig" --namespace="$namespace" "$@"; }
workload() { kubectl --kubeconfig="$workload_kubeconfig" "$@"; }
cluster=clusters.cluster.x-k8s.io/$name

deleting=$(management get "$cluster" --output='jsonpath={.metadata.deletionTimestamp}')
if [[ -z $deleting ]]; then
  annotations='.metadata.annotations.cluster\.x-k8s\.io'
  owners=$(workload get nodes --output="jsonpath={range .items[*]}{$annotations/cluster-namespace}/{$annotations/cluster-name}{\"\\n\"}{end}")
  grep -qFx -- "$namespace/$name" <<<"$owners" || stop 2 "no node in $workload_kubeconfig belongs to Cluster $namespace/$name"
  uid=$(workload get namespace kube-system --output='jsonpath={.metadata.uid}')

  drainguard teardown --kubeconfig="$workload_kubeconfig" --cluster-uid="$uid" --all-nodes --delete-load-balancers --dry-run=none ||
    stop $? "Cluster $namespace/$name was not deleted. Clear the cause and run this again"
fi
management delete "$cluster"
