#!/usr/bin/env bash
# Reimages the nodes of an AKS pool, in the largest batches that are safe. Run it again to resume.
#
#   DRAINGUARD_FIX=true reimage-pool.sh my-group my-cluster apps --max-unavailable 2
#
# Further arguments are flags of drainguard roll, and running this is consent to its fixes. It goes to the scale set
# and not through AKS, so use it to reset nodes, and an upgrade to change their image.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

(($# >= 3)) || refuse "usage: GROUP CLUSTER POOL [flags of drainguard roll]"
# The disk is wiped, so the plan must not count on it.
unset DRAINGUARD_EXPECT DRAINGUARD_RETURNING
use_cluster "$1" "$2"

# Without an instance, az would reimage the whole scale set.
reimage() {
  local name='([[:alnum:]_][^/]*)'
  local pattern="^azure:///subscriptions/$name/resourceGroups/$name/providers/Microsoft.Compute"
  pattern+="/virtualMachineScaleSets/$name/virtualMachines/([0-9]+)$"
  if [[ ! $NODE_PROVIDER_ID =~ $pattern ]]; then
    echo "it is no instance of a scale set: $NODE_PROVIDER_ID"
    return 1
  fi
  az vmss reimage --subscription "${BASH_REMATCH[1]}" --resource-group "${BASH_REMATCH[2]}" \
    --name "${BASH_REMATCH[3]}" --instance-ids "${BASH_REMATCH[4]}" --output none
}

exec drainguard roll --pool "$3" --yes "${@:4}" -- bash -c "$(declare -f reimage); reimage"
