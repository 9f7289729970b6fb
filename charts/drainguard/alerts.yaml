# Prometheus alert rules for the metrics of "drainguard watch" and "drainguard audit -o prometheus".
groups:
  - name: drainguard
    rules:
      - alert: DrainStuck
        expr: drainguard_drains{state="stuck"} > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: A drain has a blocker that drainguard cannot fix.
          description: Run "kubectl get events --field-selector reason=DrainBlocked" for the node and the cause.
      - alert: DrainHoldExpired
        expr: drainguard_drains{state="resting"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node was not emptied within --max-hold, and gets no fixes for now.
          description: Finish the drain, or uncordon the node. The Event HoldExpired names it.
      - alert: PoolNotDrainable
        expr: drainguard_pool_drainable == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} could not be drained today without a fix.
          description: Run "drainguard audit --external" for the causes.
      - alert: DrainguardChangesLeft
        expr: drainguard_changes_held_age_seconds > 6 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A change that drainguard made has been in place for more than six hours.
          description: Run "drainguard restore" to see it, and "drainguard restore --all" to put it back.
      - alert: DrainguardAuditIncomplete
        expr: drainguard_audit_complete == 0 or time() - drainguard_audit_timestamp_seconds > 2 * 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The last audit is old, or could not read all that it needs.
          description: The log of drainguard names the missing permission or the failed request.
      - alert: DrainguardFailing
        expr: increase(drainguard_failures_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: drainguard watch keeps failing to make a change, to put one back, or to notify.
          description: The log of the leader has the cause.
      - alert: DrainguardHasNoLeader
        expr: absent(drainguard_leader == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of drainguard watch leads, so no drain gets help, and no fix is put back.
          description: Look at the pods of drainguard, and at the Lease drainguard-watch.
