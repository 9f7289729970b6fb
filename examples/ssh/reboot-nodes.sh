#!/bin/sh
# Reboots nodes over ssh, in the largest batches that are safe. Run it again to resume.
# Its arguments are those of drainguard roll.
#
#   SSH_USER=admin BEFORE_REBOOT='sudo apt-get -y upgrade' reboot-nodes.sh --pool apps
set -eu

# A plain reboot may cut the connection, which ssh reports as a failure. The timer lets it end first.
export REMOTE_COMMAND="(${BEFORE_REBOOT:-true}) && sudo systemd-run --on-active=2 systemctl reboot"

# shellcheck disable=SC2016 # drainguard sets NODE_IP for each node.
exec drainguard roll --expect reboot "$@" -- \
  sh -c 'ssh -o BatchMode=yes -- "${SSH_USER:+$SSH_USER@}${NODE_IP:?the node has no address}" "$REMOTE_COMMAND"'
