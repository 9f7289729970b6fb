#!/usr/bin/env bash
# Upgrades an AKS node pool with generated budgets held out of the way, and puts
# them back however the upgrade ends. A blocked plan starts no upgrade.
#
#   upgrade-pool.sh my-group my-cluster apps --node-image-only
#
# Running this is consent to the fixes. The plan counts on a surge node, so for a pool that has none, first check
# drainguard plan NODE --fix. If az is interrupted, the fixes are put back while Azure goes on. To hold them again, run
# drainguard fix --pool POOL --assume-replacements --all-pdbs, and drainguard restore --all once the upgrade has ended.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

(($# >= 4)) || refuse "usage: GROUP CLUSTER POOL (--kubernetes-version VERSION | --node-image-only) [more for az]"
group=$1 cluster=$2 pool=$3
shift 3
refuse_no_wait "$@"
use_cluster "$group" "$cluster"

# AKS adds a surge node before it drains an old one, so the plan may count on it.
# It may also refuse to start for a PDB on any other pool.
exec drainguard fix --pool "$pool" --assume-replacements --all-pdbs --yes -- \
  az aks nodepool upgrade --resource-group "$group" --cluster-name "$cluster" --name "$pool" --yes --output none "$@"
