# Each rule drops the labels of the operator's pod, so that a change of leader restarts no alert.
groups:
  - name: tributary-resources
    rules:
      - alert: TributaryStalled
        expr: max by (kind, namespace, name, reason) (tributary_resource_ready{state="stalled"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} needs a person: {{ $labels.reason }}."
          description: Its Ready condition gives the cause and the remedy.
      # Without the reason, since an outage often moves from one to another.
      - alert: TributaryWaiting
        expr: max by (kind, namespace, name) (tributary_resource_ready{state=~"waiting|unseen"})
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has been held up for 15 minutes."
          description: Its Ready condition gives the cause and the remedy.
      - alert: TributaryNoProgress
        expr: |
          max by (kind, namespace, name) (changes(tributary_records_read_total[15m])) == 0
          and max by (kind, namespace, name) (changes(tributary_progress_ratio[15m])) == 0
          and max by (kind, namespace, name) (tributary_resource_ready{reason=~"Running|Loading"})
        for: 45m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is in a run that does not move."
          description: Read the logs of its pods.
      # A short load is over before its first scrape, so a counter that is new and above zero counts as an increase.
      - alert: TributaryDeadLetters
        expr: |
          sum by (kind, namespace, name) (increase(tributary_records_total{outcome="dead_lettered"}[15m])) > 0
          or max by (kind, namespace, name) (tributary_records_total{outcome="dead_lettered"}) > 0
          unless max by (kind, namespace, name) (count_over_time(tributary_records_total{outcome="dead_lettered"}[1h] offset 15m))
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is storing dead letters."
          description: Run tributary dead-letters list to see why.
      - alert: TributaryDegraded
        expr: max by (kind, namespace, name, reason) (tributary_resource_degraded)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The index of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} differs from its source: {{ $labels.reason }}."
          description: Its Degraded condition says how.
      - alert: TributaryOutputLosing
        expr: |
          sum by (kind, namespace, name, output) (increase(tributary_output_records_total{outcome!="sent"}[15m])) > 0
          or max by (kind, namespace, name, output) (tributary_output_records_total{outcome!="sent"}) > 0
          unless max by (kind, namespace, name, output) (count_over_time(tributary_output_records_total{outcome!="sent"}[1h] offset 15m))
        labels: { severity: warning }
        annotations:
          summary: "Output {{ $labels.output }} of {{ $labels.namespace }}/{{ $labels.name }} is missing records."
          description: It drops or rejects them. See status.counters.outputs.
      - alert: TributaryLagGrowing
        expr: |
          max by (kind, namespace, name) (tributary_lag_records{kind="StreamIngest"}) > 10000
          and max by (kind, namespace, name) (deriv(tributary_lag_records[10m])) >= 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is behind, and not catching up."
          description: Add replicas, raise maxRecordsPerSecond, or add capacity to the target.
      - alert: TributaryLagHigh
        expr: max by (kind, namespace, name) (tributary_lag_seconds) > 300
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is over five minutes behind."
          description: Index the key and cursor columns, raise maxRecordsPerSecond, or add capacity to the target.
      - alert: TributaryMigrationAwaitsApproval
        expr: max by (kind, namespace, name) (tributary_migration_phase{phase="AwaitingApproval"})
        for: 1d
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has kept a second copy for a day."
          description: Set spec.migration.approve, or revert the edit.

  - name: tributary-operator
    rules:
      - alert: TributaryNoLeader
        expr: absent(tributary_operator_leader == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Tributary operator leads, or none is scraped.
          description: Pods run on, but no run starts, no edit applies and no other alert can fire.
      - alert: TributaryEditsDelayed
        expr: max(tributary_operator_queue_wait_seconds{urgency="edit"}) > 30
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Edits wait over 30 seconds for the Tributary operator.
          description: Give it more CPU, or look for a namespace whose servers hang.
      - alert: TributaryApiRefused
        expr: sum(rate(tributary_operator_api_requests_total{code=~"401|403"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The Kubernetes API keeps refusing the Tributary operator.
          description: Its log or a resource's status names the request. Check the chart's RBAC, and any quota.
