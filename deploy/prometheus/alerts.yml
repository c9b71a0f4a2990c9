# docs/operations.md says what to do about each.
# Leaves export their own pool too, so the rules on pools read only supercollectors, and fire once for each pool.
groups:
  - name: supercollector
    rules:
      - alert: SupercollectorPoolStale
        expr: |
          max by (pool) (
            supercollector_pool_state{state="stale"} and on (job, instance) supercollector_info{role="supercollector"}
          ) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Pool {{ $labels.pool }} is counted as last known."}

      - alert: SupercollectorPoolMissing
        expr: |
          max by (pool) (
            supercollector_pool_state{state="missing"} and on (job, instance) supercollector_info{role="supercollector"}
          ) == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Pool {{ $labels.pool }} is not counted."}

      - alert: SupercollectorFeedSilent
        # The leaf has waited out the feed's usual pause already.
        expr: |
          max by (pool) (
            supercollector_pool_sources{state="silent"} and on (job, instance) supercollector_info{role="supercollector"}
          ) > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The leaf of pool {{ $labels.pool }} runs, but ads have stopped coming to it."}

      - alert: SupercollectorCollectorRestarted
        expr: |
          max by (pool) (
            supercollector_pool_refilling and on (job, instance) supercollector_info{role="supercollector"}
          ) == 1
        labels: {severity: info}
        annotations: {summary: "The collector of pool {{ $labels.pool }} has restarted or was away, and its ads are coming back."}

      - record: pool:supercollector_machines:sum
        # A live pool that has lost all its machines has no series of them.
        expr: |
          max by (pool) (
            (sum by (job, instance, pool) (supercollector_machines) or on (job, instance, pool) 0 * supercollector_pool_up)
            and on (job, instance, pool) supercollector_pool_state{state="live"} == 1
            and on (job, instance) supercollector_info{role="supercollector"}
          )

      - alert: SupercollectorMachinesDropped
        expr: pool:supercollector_machines:sum < 0.75 * avg_over_time(pool:supercollector_machines:sum[1h] offset 15m)
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Pool {{ $labels.pool }} has lost over a quarter of its machines."}

      - alert: SupercollectorLeavesDisagree
        expr: max by (pool) (supercollector_pool_leaves_disagree) == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The leaves of pool {{ $labels.pool }} are far apart."}

      - alert: SupercollectorAdsRejected
        expr: |
          max by (pool) (
            (supercollector_pool_skipped_ads > 0 and delta(supercollector_pool_skipped_ads[15m]) > 0)
            or (supercollector_pool_up and on (job, instance) increase(supercollector_ads_rejected_total[15m]) > 0)
          )
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Ads of pool {{ $labels.pool }} are skipped."}

      - alert: SupercollectorConnectionsNearCap
        expr: supercollector_connections / supercollector_connections_limit > 0.8
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is short of connections."}

      - alert: SupercollectorCertificateExpiring
        expr: supercollector_certificate_expiry_timestamp_seconds - time() < 21 * 86400
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.certificate }} certificate of {{ $labels.instance }} expires within three weeks."}

      - alert: SupercollectorRefusing
        expr: rate(supercollector_refusals_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps refusing, for the reason {{ $labels.reason }}."}

      - alert: SupercollectorHistoryFailing
        expr: supercollector_history_up == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot keep history."}

      - alert: SupercollectorReloadFailed
        expr: supercollector_last_reload_successful == 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} still has its old credentials."}

      - alert: SupercollectorDown
        expr: absent(supercollector_info{role="supercollector"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No supercollector can be scraped."}
