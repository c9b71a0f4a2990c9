rule_files: [alerts.yml]

tests:
  - name: one alert for each pool, and a leaf's own view decides nothing
    interval: 1m
    input_series:
      - {series: 'supercollector_info{instance="a", role="supercollector"}', values: 1x120}
      - {series: 'supercollector_info{instance="b", role="supercollector"}', values: 1x120}
      - {series: 'supercollector_info{instance="leaf", role="leaf"}', values: 1x120}
      - {series: 'supercollector_pool_state{instance="a", pool="chem", state="stale"}', values: 1x120}
      - {series: 'supercollector_pool_state{instance="b", pool="chem", state="stale"}', values: 1x120}
      - {series: 'supercollector_pool_state{instance="leaf", pool="chem", state="stale"}', values: 0x120}
      - {series: 'supercollector_pool_state{instance="a", pool="bio", state="stale"}', values: 0x120}
      - {series: 'supercollector_pool_state{instance="leaf", pool="bio", state="stale"}', values: 1x120}
      - {series: 'supercollector_pool_state{instance="a", pool="gone", state="missing"}', values: 1x120}
      - {series: 'supercollector_pool_state{instance="b", pool="gone", state="missing"}', values: 1x120}
      - {series: 'supercollector_pool_leaves_disagree{instance="a", pool="chem"}', values: 1x120}
      - {series: 'supercollector_pool_leaves_disagree{instance="b", pool="chem"}', values: 1x120}
    alert_rule_test:
      - eval_time: 4m
        alertname: SupercollectorPoolStale
        exp_alerts: []
      - eval_time: 6m
        alertname: SupercollectorPoolStale
        exp_alerts:
          - exp_labels: {pool: chem, severity: warning}
            exp_annotations: {summary: "Pool chem is counted as last known."}
      - eval_time: 6m
        alertname: SupercollectorPoolMissing
        exp_alerts:
          - exp_labels: {pool: gone, severity: critical}
            exp_annotations: {summary: "Pool gone is not counted."}
      - eval_time: 16m
        alertname: SupercollectorLeavesDisagree
        exp_alerts:
          - exp_labels: {pool: chem, severity: warning}
            exp_annotations: {summary: "The leaves of pool chem are far apart."}
      - eval_time: 16m
        alertname: SupercollectorDown
        exp_alerts: []

  - name: a feed goes silent, and its collector comes back
    interval: 1m
    input_series:
      - {series: 'supercollector_info{instance="a", role="supercollector"}', values: 1x30}
      - {series: 'supercollector_pool_sources{instance="a", pool="chem", state="silent"}', values: 0x4 1x9 0x15}
      - {series: 'supercollector_pool_sources{instance="a", pool="bio", state="silent"}', values: 0x4 1 0x24}
      - {series: 'supercollector_pool_sources{instance="a", pool="bio", state="fresh"}', values: 1x30}
      - {series: 'supercollector_pool_refilling{instance="a", pool="chem"}', values: 0x14 1x4 0x10}
    alert_rule_test:
      - eval_time: 8m
        alertname: SupercollectorFeedSilent
        exp_alerts:
          - exp_labels: {pool: chem, severity: warning}
            exp_annotations: {summary: "The leaf of pool chem runs, but ads have stopped coming to it."}
      - eval_time: 16m
        alertname: SupercollectorCollectorRestarted
        exp_alerts:
          - exp_labels: {pool: chem, severity: info}
            exp_annotations: {summary: "The collector of pool chem has restarted or was away, and its ads are coming back."}
      - eval_time: 25m
        alertname: SupercollectorCollectorRestarted
        exp_alerts: []

  - name: machines drop when a pool loses them, not when a supercollector goes or a leaf restarts
    interval: 1m
    input_series:
      - {series: 'supercollector_info{instance="a", role="supercollector"}', values: 1x120}
      - {series: 'supercollector_info{instance="b", role="supercollector"}', values: 1x120}
      - {series: 'supercollector_info{instance="leaf", role="leaf"}', values: 1x120}
      - {series: 'supercollector_machines{instance="a", pool="steady", os="LINUX"}', values: 100x60 91x60}
      - {series: 'supercollector_pool_up{instance="a", pool="steady"}', values: 1x120}
      - {series: 'supercollector_pool_state{instance="a", pool="steady", state="live"}', values: 1x120}
      - {series: 'supercollector_machines{instance="b", pool="steady", os="LINUX"}', values: 100x60 stale}
      - {series: 'supercollector_pool_up{instance="b", pool="steady"}', values: 1x60 stale}
      - {series: 'supercollector_pool_state{instance="b", pool="steady", state="live"}', values: 1x60 stale}
      - {series: 'supercollector_machines{instance="leaf", pool="steady", os="LINUX"}', values: 100x60 3x60}
      - {series: 'supercollector_pool_up{instance="leaf", pool="steady"}', values: 1x120}
      - {series: 'supercollector_pool_state{instance="leaf", pool="steady", state="live"}', values: 1x120}
      - {series: 'supercollector_machines{instance="a", pool="shrunk", os="LINUX"}', values: 100x60 90x60}
      - {series: 'supercollector_pool_up{instance="a", pool="shrunk"}', values: 1x120}
      - {series: 'supercollector_pool_state{instance="a", pool="shrunk", state="live"}', values: 1x120}
      - {series: 'supercollector_machines{instance="a", pool="emptied", os="LINUX"}', values: 100x60 stale}
      - {series: 'supercollector_pool_up{instance="a", pool="emptied"}', values: 1x120}
      - {series: 'supercollector_pool_state{instance="a", pool="emptied", state="live"}', values: 1x120}
    alert_rule_test:
      - eval_time: 60m
        alertname: SupercollectorMachinesDropped
        exp_alerts: []
      - eval_time: 75m
        alertname: SupercollectorMachinesDropped
        exp_alerts:
          - exp_labels: {pool: emptied, severity: warning}
            exp_annotations: {summary: "Pool emptied has lost a tenth of its machines or more."}
          - exp_labels: {pool: shrunk, severity: warning}
            exp_annotations: {summary: "Pool shrunk has lost a tenth of its machines or more."}

  - name: machines and daemons in trouble, but only in pools that are live
    interval: 1m
    input_series:
      - {series: 'supercollector_info{instance="a", role="supercollector"}', values: 1x400}
      - {series: 'supercollector_pool_state{instance="a", pool="chem", state="live"}', values: 1x400}
      - {series: 'supercollector_pool_state{instance="a", pool="bio", state="live"}', values: 1x400}
      - {series: 'supercollector_pool_state{instance="a", pool="stale", state="live"}', values: 0x400}
      - {series: 'supercollector_cpus{instance="a", pool="chem", state="drained"}', values: 6x400}
      - {series: 'supercollector_cpus{instance="a", pool="chem", state="unclaimed"}', values: 94x400}
      - {series: 'supercollector_refusing_cpus{instance="a", pool="chem"}', values: 4x400}
      - {series: 'supercollector_free_cpus{instance="a", pool="chem"}', values: 10x400}
      - {series: 'supercollector_jobs{instance="a", pool="chem", status="idle"}', values: 1x400}
      - {series: 'supercollector_cpus{instance="a", pool="bio", state="drained"}', values: 5x400}
      - {series: 'supercollector_cpus{instance="a", pool="bio", state="unclaimed"}', values: 95x400}
      - {series: 'supercollector_refusing_cpus{instance="a", pool="bio"}', values: 4x400}
      - {series: 'supercollector_free_cpus{instance="a", pool="bio"}', values: 9x400}
      - {series: 'supercollector_jobs{instance="a", pool="bio", status="idle"}', values: 1x400}
      - {series: 'supercollector_schedd_duty_cycle_ratio{instance="a", pool="chem", name="busy"}', values: 0.97x400}
      - {series: 'supercollector_schedd_duty_cycle_ratio{instance="a", pool="chem", name="full"}', values: 0.2x400}
      - {series: 'supercollector_schedd_duty_cycle_ratio{instance="a", pool="stale", name="old"}', values: 0.97x400}
      - {series: 'supercollector_schedd_running_jobs{instance="a", pool="chem", name="full"}', values: 50x400}
      - {series: 'supercollector_schedd_running_jobs_limit{instance="a", pool="chem", name="full"}', values: 50x400}
      - {series: 'supercollector_schedd_running_jobs{instance="a", pool="chem", name="fine"}', values: 49x400}
      - {series: 'supercollector_schedd_running_jobs_limit{instance="a", pool="chem", name="fine"}', values: 50x400}
      - {series: 'supercollector_negotiator_last_cycle_timestamp_seconds{instance="a", pool="chem", name="cm"}', values: 0+60x10 stale}
      - {series: 'supercollector_negotiator_last_cycle_duration_seconds{instance="a", pool="chem", name="cm"}', values: 5x10 stale}
      - {series: 'supercollector_negotiator_last_cycle_timestamp_seconds{instance="a", pool="bio", name="cm"}', values: 0+60x400}
      - {series: 'supercollector_negotiator_last_cycle_duration_seconds{instance="a", pool="bio", name="cm"}', values: 5x400}
      - {series: 'supercollector_negotiator_last_cycle_timestamp_seconds{instance="a", pool="stale", name="cm"}', values: 0x400}
      - {series: 'supercollector_negotiator_last_cycle_duration_seconds{instance="a", pool="stale", name="cm"}', values: 5x400}
      - {series: 'supercollector_pool_refused_series{instance="a", pool="chem"}', values: 3x400}
    alert_rule_test:
      - eval_time: 25m
        alertname: SupercollectorNegotiatorStopped
        exp_alerts: []
      - eval_time: 35m
        alertname: SupercollectorNegotiatorStopped
        exp_alerts:
          - exp_labels: {pool: chem, severity: critical}
            exp_annotations: {summary: "No negotiator of pool chem has ended a cycle lately."}
      - eval_time: 35m
        alertname: SupercollectorScheddSaturated
        exp_alerts:
          - exp_labels: {pool: chem, name: busy, severity: warning}
            exp_annotations: {summary: "Schedd busy of pool chem is saturated."}
          - exp_labels: {pool: chem, name: full, severity: warning}
            exp_annotations: {summary: "Schedd full of pool chem is saturated."}
      - eval_time: 35m
        alertname: SupercollectorSeriesRefused
        exp_alerts:
          - exp_labels: {pool: chem, severity: info}
            exp_annotations: {summary: "Some series of the metric definitions of pool chem are left out."}
      - eval_time: 65m
        alertname: SupercollectorIdleBesideFree
        exp_alerts:
          - exp_labels: {pool: chem, severity: info}
            exp_annotations: {summary: "Pool chem has idle jobs beside free cores."}
      - eval_time: 365m
        alertname: SupercollectorCoresOutOfUse
        exp_alerts:
          - exp_labels: {pool: chem, severity: warning}
            exp_annotations: {summary: "A tenth of the cores of pool chem are drained or take no job."}

  - name: skipped ads show whether or not the leaf is scraped
    interval: 1m
    input_series:
      - {series: 'supercollector_pool_skipped_ads{instance="a", pool="pushed"}', values: 0+1x30}
      - {series: 'supercollector_pool_skipped_ads{instance="b", pool="pushed"}', values: 0+1x30}
      - {series: 'supercollector_pool_skipped_ads{instance="a", pool="healed"}', values: 5x30}
      - {series: 'supercollector_pool_up{instance="leaf", pool="polled"}', values: 1x30}
      - {series: 'supercollector_ads_rejected_total{instance="leaf", reason="malformed"}', values: 0+2x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: SupercollectorAdsRejected
        exp_alerts:
          - exp_labels: {pool: polled, severity: warning}
            exp_annotations: {summary: "Ads of pool polled are skipped."}
          - exp_labels: {pool: pushed, severity: warning}
            exp_annotations: {summary: "Ads of pool pushed are skipped."}

  - name: the troubles of one process
    interval: 1m
    input_series:
      - {series: 'supercollector_connections{instance="a"}', values: 900x30}
      - {series: 'supercollector_connections_limit{instance="a"}', values: 960x30}
      - {series: 'supercollector_connections{instance="b"}', values: 10x30}
      - {series: 'supercollector_connections_limit{instance="b"}', values: 960x30}
      - {series: 'supercollector_certificate_expiry_timestamp_seconds{instance="a", certificate="grpc"}', values: 1000000x30}
      - {series: 'supercollector_certificate_expiry_timestamp_seconds{instance="a", certificate="ca"}', values: 9000000x30}
      - {series: 'supercollector_refusals_total{instance="a", reason="rights"}', values: 0+6x30}
      - {series: 'supercollector_refusals_total{instance="a", reason="token"}', values: 0 1x30}
      - {series: 'supercollector_history_up{instance="a"}', values: 0x30}
      - {series: 'supercollector_state_up{instance="a"}', values: 0x30}
      - {series: 'supercollector_state_up{instance="b"}', values: 1x30}
      - {series: 'supercollector_last_reload_successful{instance="a"}', values: 0x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: SupercollectorConnectionsNearCap
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a is short of connections."}
      - eval_time: 20m
        alertname: SupercollectorCertificateExpiring
        exp_alerts:
          - exp_labels: {certificate: grpc, instance: a, severity: warning}
            exp_annotations: {summary: "The grpc certificate of a expires within three weeks."}
      - eval_time: 20m
        alertname: SupercollectorRefusing
        exp_alerts:
          - exp_labels: {reason: rights, instance: a, severity: warning}
            exp_annotations: {summary: "a keeps refusing, for the reason rights."}
      - eval_time: 20m
        alertname: SupercollectorHistoryFailing
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a cannot keep history."}
      - eval_time: 20m
        alertname: SupercollectorStateFailing
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a cannot keep its state, so a restart would lose hours."}
      - eval_time: 20m
        alertname: SupercollectorReloadFailed
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a still has its old credentials or metric definitions."}
      - eval_time: 20m
        alertname: SupercollectorDown
        exp_alerts:
          - exp_labels: {role: supercollector, severity: critical}
            exp_annotations: {summary: "No supercollector can be scraped."}

  - name: notices that wait briefly are no trouble
    interval: 1m
    input_series:
      - {series: 'supercollector_notices_waiting{instance="a"}', values: 2x20}
      - {series: 'supercollector_notices_waiting{instance="b"}', values: 0x14 1x6}
    alert_rule_test:
      - eval_time: 16m
        alertname: SupercollectorNoticesWaiting
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "The command of --notify at a takes no notices."}
