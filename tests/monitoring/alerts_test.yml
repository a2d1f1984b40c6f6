# For promtool test rules. ALERTS names what fires, so each test also shows that nothing else does.
rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a fault that closes the node is one alert, and only once it has lasted
    interval: 1m
    input_series:
      - {series: 'nodecheck_accepts_jobs{instance="a",kind="all"}', values: 0x20}
      - {series: 'nodecheck_check_severity{instance="a",check="disk.execute"}', values: 3x20}
      - {series: 'nodecheck_maintenance{instance="a"}', values: 0x20}
      - {series: 'nodecheck_maintenance{instance="b"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: NodeCheckUnfitForJobs}
      - {eval_time: 15m, alertname: NodeCheckFailing}
      - eval_time: 15m
        alertname: NodeCheckUnfitForJobs
        exp_alerts:
          - exp_labels: {instance: a, kind: all, severity: critical}
            exp_annotations:
              summary: a is unfit for jobs
              description: Run nodecheck there for the cause and the fix.

  - name: each other kind of trouble fires, and a failure is not hidden by an unknown
    interval: 1m
    input_series:
      - {series: 'nodecheck_severity{instance="a"}', values: 3x400}
      - {series: 'nodecheck_accepts_jobs{instance="a",kind="all"}', values: 1x400}
      - {series: 'nodecheck_check_severity{instance="a",check="gpu.driver"}', values: 3x400}
      - {series: 'nodecheck_check_severity{instance="a",check="dns.own"}', values: 2x400}
      - {series: 'nodecheck_severity{instance="b"}', values: 2x400}
      - {series: 'nodecheck_check_severity{instance="c",check="disk.log"}', values: 1x400}
      - {series: 'nodecheck_check_flaps{instance="d",check="site.x"}', values: 4x400}
      - {series: 'nodecheck_gpu_out_since_timestamp_seconds{instance="e",check="gpu.ecc"}', values: 1x400}
      - {series: 'nodecheck_last_run_timestamp_seconds{instance="f"}', values: 0x400}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 390m
        exp_samples:
          - {labels: '{alertname="NodeCheckFailing",instance="a"}', value: 1}
          - {labels: '{alertname="NodeCheckCannotLook",instance="b"}', value: 1}
          - {labels: '{alertname="NodeCheckWarning",instance="c"}', value: 1}
          - {labels: '{alertname="NodeCheckFlapping",instance="d"}', value: 1}
          - {labels: '{alertname="NodeCheckGpuOut",instance="e"}', value: 1}
          - {labels: '{alertname="NodeCheckAgentStopped",instance="f"}', value: 1}

  - name: nothing fires for a healthy node, a closed one, a silenced check or a card taken out by hand
    interval: 1m
    input_series:
      - {series: 'nodecheck_severity{instance="ok"}', values: 0x400}
      - {series: 'nodecheck_accepts_jobs{instance="ok",kind="all"}', values: 1x400}
      - {series: 'nodecheck_check_severity{instance="ok",check="disk.log"}', values: 0x400}
      - {series: 'nodecheck_last_run_timestamp_seconds{instance="ok"}', values: 0+60x400}
      - {series: 'nodecheck_maintenance{instance="closed"}', values: 1x400}
      - {series: 'nodecheck_severity{instance="closed"}', values: 2x400}
      - {series: 'nodecheck_accepts_jobs{instance="closed",kind="all"}', values: 0x400}
      - {series: 'nodecheck_check_severity{instance="closed",check="disk.execute"}', values: 3x400}
      - {series: 'nodecheck_check_severity{instance="closed",check="disk.log"}', values: 1x400}
      - {series: 'nodecheck_check_flaps{instance="closed",check="site.x"}', values: 4x400}
      - {series: 'nodecheck_gpu_out_since_timestamp_seconds{instance="closed"}', values: 1x400}
      - {series: 'nodecheck_last_run_timestamp_seconds{instance="closed"}', values: 0x400}
      - {series: 'nodecheck_check_silenced_until_timestamp_seconds{instance="s",check="gpu.ecc"}', values: 9x400}
      - {series: 'nodecheck_check_flaps{instance="s",check="gpu.ecc"}', values: 4x400}
      - {series: 'nodecheck_gpu_out_since_timestamp_seconds{instance="s",check="gpu.ecc"}', values: 1x400}
      - {series: 'nodecheck_gpu_out_since_timestamp_seconds{instance="h",code="by-hand"}', values: 1x400}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 390m, exp_samples: []}

  - name: a guard's troubles fire, and an exclusion only once it has lasted
    interval: 1m
    input_series:
      - {series: 'nodecheck_guard_out_since_timestamp_seconds{schedd="s",node="n",owner="a"}', values: 1x20}
      - {series: 'nodecheck_guard_out_since_timestamp_seconds{schedd="s",node="n",owner="b"}', values: 1x20}
      - {series: 'nodecheck_guard_out_since_timestamp_seconds{schedd="s",node="brief",owner="a"}', values: 1 1 stale}
      - {series: 'nodecheck_guard_nodes_left_in{schedd="s"}', values: 2x20}
      - {series: 'nodecheck_guard_starved_kinds_of_job{schedd="s"}', values: 1x20}
      - {series: 'nodecheck_guard_up{schedd="s"}', values: 0x20}
      - {series: 'nodecheck_guard_up{schedd="well"}', values: 1x20}
      - {series: 'nodecheck_guard_nodes_left_in{schedd="well"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, schedd) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="NodeCheckNodeExcluded",schedd="s"}', value: 1}
          - {labels: '{alertname="NodeCheckJobsStillLost",schedd="s"}', value: 1}
          - {labels: '{alertname="NodeCheckJobsStarved",schedd="s"}', value: 1}
          - {labels: '{alertname="NodeCheckGuardDown",schedd="s"}', value: 1}
