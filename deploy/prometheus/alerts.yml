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
        # Of the hour before, the median is what the loss itself moves last.
        expr: |
          10 * pool:supercollector_machines:sum
            <= 9 * (quantile_over_time(0.5, pool:supercollector_machines:sum[1h] offset 15m) > 0)
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Pool {{ $labels.pool }} has lost a tenth of its machines or more."}

      - record: pool:supercollector_live:bool
        # The figures of any other pool are old or partial, and its state has an alert of its own.
        expr: |
          supercollector_pool_state{state="live"} == 1
          and on (job, instance) supercollector_info{role="supercollector"}

      - alert: SupercollectorCoresOutOfUse
        expr: |
          max by (pool) (
            (
              sum by (job, instance, pool) (supercollector_cpus{state="drained"} or supercollector_refusing_cpus)
              / sum by (job, instance, pool) (supercollector_cpus)
            ) and on (job, instance, pool) pool:supercollector_live:bool
          ) >= 0.1
        for: 6h
        labels: {severity: warning}
        annotations: {summary: "A tenth of the cores of pool {{ $labels.pool }} are drained or take no job."}

      - alert: SupercollectorIdleBesideFree
        expr: |
          max by (pool) (
            (sum by (job, instance, pool) (supercollector_free_cpus) / sum by (job, instance, pool) (supercollector_cpus))
            and on (job, instance, pool) supercollector_jobs{status="idle"} > 0
            and on (job, instance, pool) pool:supercollector_live:bool
          ) >= 0.1
        for: 1h
        labels: {severity: info}
        annotations: {summary: "Pool {{ $labels.pool }} has idle jobs beside free cores."}

      - alert: SupercollectorScheddSaturated
        expr: |
          group by (pool, name) (
            (
              supercollector_schedd_duty_cycle_ratio >= 0.95
              or supercollector_schedd_running_jobs >= (supercollector_schedd_running_jobs_limit > 0)
              or supercollector_schedd_transfer_wait_seconds >= 900
            ) and on (job, instance, pool) pool:supercollector_live:bool
          )
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Schedd {{ $labels.name }} of pool {{ $labels.pool }} is saturated."}

      - alert: SupercollectorNegotiatorStopped
        # Its series goes with its ad, so the last day is searched.
        expr: |
          time() - max by (pool) (max_over_time(supercollector_negotiator_last_cycle_timestamp_seconds[1d]))
            > 900 + 2 * max by (pool) (last_over_time(supercollector_negotiator_last_cycle_duration_seconds[1d]))
          and on (pool) pool:supercollector_live:bool
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No negotiator of pool {{ $labels.pool }} has ended a cycle lately."}

      - alert: SupercollectorSeriesRefused
        expr: max by (pool) (supercollector_pool_refused_series) > 0
        for: 15m
        labels: {severity: info}
        annotations: {summary: "Some series of the metric definitions of pool {{ $labels.pool }} are left out."}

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

      - alert: SupercollectorStateFailing
        expr: supercollector_state_up == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot keep its state, so a restart would lose hours."}

      - alert: SupercollectorNoticesWaiting
        expr: supercollector_notices_waiting > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The command of --notify at {{ $labels.instance }} takes no notices."}

      - alert: SupercollectorReloadFailed
        expr: supercollector_last_reload_successful == 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} still has its old credentials or metric definitions."}

      - alert: SupercollectorDown
        expr: absent(supercollector_info{role="supercollector"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No supercollector can be scraped."}
