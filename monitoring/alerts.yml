# Prometheus alert rules for the metrics in the agent's textfile.
# None fires for a node that is closed for maintenance, or for a check that is silenced.
groups:
  - name: nodecheck
    rules:
      - alert: NodeCheckUnfitForJobs
        expr: |
          nodecheck_accepts_jobs{kind="all"} == 0
          unless on (instance) nodecheck_maintenance == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is unfit for jobs"
          description: Run nodecheck there for the cause and the fix.

      - alert: NodeCheckFailing
        expr: |
          nodecheck_check_severity == 3
          unless on (instance) (nodecheck_maintenance == 1 or nodecheck_accepts_jobs{kind="all"} == 0)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.check }} fails on {{ $labels.instance }}"
          description: Run nodecheck --only {{ $labels.check }} there.

      - alert: NodeCheckCannotLook
        expr: |
          nodecheck_severity == 2
          unless on (instance) nodecheck_maintenance == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot be fully checked"
          description: Run nodecheck there, and see what is unknown.

      - alert: NodeCheckWarning
        expr: |
          nodecheck_check_severity == 1
          unless on (instance) nodecheck_maintenance == 1
        for: 6h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.check }} warns on {{ $labels.instance }}"
          description: Run nodecheck --only {{ $labels.check }} there.

      - alert: NodeCheckFlapping
        expr: |
          nodecheck_check_flaps
          unless on (instance, check) nodecheck_check_silenced_until_timestamp_seconds
          unless on (instance) nodecheck_maintenance == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.check }} has failed {{ $value }} times in a day on {{ $labels.instance }}"
          description: Run nodecheck history --since 1d there.

      - alert: NodeCheckGpuOut
        expr: |
          nodecheck_gpu_out_since_timestamp_seconds{code!="by-hand"}
          unless on (instance, check) nodecheck_check_silenced_until_timestamp_seconds
          unless on (instance) nodecheck_maintenance == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.gpu }} is out of service on {{ $labels.instance }}"
          description: Run nodecheck --only gpu there.

      - alert: NodeCheckAgentStopped
        expr: |
          time() - nodecheck_last_run_timestamp_seconds > 900
          unless on (instance) nodecheck_maintenance == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The agent has stopped on {{ $labels.instance }}, so its metrics are old"
          description: Run systemctl status nodecheck-agent.timer there.

  # For the metrics of `nodecheck pool --format prometheus`, run each minute or so on an access point.
  - name: nodecheck-pool
    rules:
      - alert: NodeCheckNodeExcluded
        expr: count by (schedd, node) (nodecheck_guard_out_since_timestamp_seconds)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.schedd }} keeps jobs off {{ $labels.node }}, which loses them"
          description: Run nodecheck suspects on that access point.

      - alert: NodeCheckJobsStillLost
        expr: nodecheck_guard_nodes_left_in > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} nodes lose the jobs of {{ $labels.schedd }}, and still get them"
          description: Too many are out, or the guard only watches. Run nodecheck pool there.

      - alert: NodeCheckJobsStarved
        expr: nodecheck_guard_starved_kinds_of_job > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Some jobs of {{ $labels.schedd }} can run only on nodes that are out"
          description: Run nodecheck pool there.

      - alert: NodeCheckGuardDown
        expr: nodecheck_guard_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The guard of {{ $labels.schedd }} has stopped, or is hindered"
          description: Run nodecheck pool there.
