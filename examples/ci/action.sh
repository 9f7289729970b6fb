#!/usr/bin/env bash
# The last step of action.yml. It prints annotations, and adds the report to the step's summary.
set -euo pipefail

arguments=()
while IFS= read -r path; do
  [ -z "$path" ] || arguments+=("--change=$path")
done <<<"$CHANGE"

# Without either, it would audit the whole of whichever cluster is current.
if [ ${#arguments[@]} = 0 ] || [ -z "$SNAPSHOT$CONTEXT" ]; then
  echo "::error::Give the input change, and one of snapshot and context."
  exit 2
fi

exec drainguard audit --output=github "${arguments[@]}" \
  ${SNAPSHOT:+"--from=$SNAPSHOT"} \
  ${CONTEXT:+"--context=$CONTEXT"} \
  ${NAMESPACE:+"--default-namespace=$NAMESPACE"} \
  ${CONFIG:+"--config=$CONFIG"} \
  ${FAIL_ON:+"--fail-on=$FAIL_ON"}
