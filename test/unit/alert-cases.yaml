# For `promtool test rules`. Each case lists all that fires, so a series that it does not list must stay quiet.
rule_files: [../../charts/tributary/monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: readiness, across a change of leader and of reason
    interval: 1m
    input_series:
      - { series: tributary_operator_leader, values: 1x20 }
      - { series: 'tributary_resource_ready{name="a",state="stalled",reason="DataLost",pod="1"}', values: 0x2 stale }
      - { series: 'tributary_resource_ready{name="a",state="stalled",reason="DataLost",pod="2"}', values: _x3 0x17 }
      - { series: 'tributary_resource_ready{name="b",state="waiting",reason="Unreachable"}', values: 0x7 stale }
      - { series: 'tributary_resource_ready{name="b",state="waiting",reason="TLSFailed"}', values: _x8 0x12 }
      - { series: 'tributary_resource_ready{name="brief",state="waiting",reason="Unreachable"}', values: 0x9 stale }
      - { series: 'tributary_resource_ready{name="paused",state="suspended",reason="Suspended"}', values: 0x20 }
      - { series: 'tributary_resource_ready{name="busy",state="working",reason="Migrating"}', values: 0x20 }
    promql_expr_test:
      - { expr: &firing 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - &stalled
            labels: ALERTS{alertname="TributaryStalled",alertstate="firing",severity="critical",name="a",reason="DataLost"}
            value: 1
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - *stalled
          - labels: ALERTS{alertname="TributaryWaiting",alertstate="firing",severity="warning",name="b"}
            value: 1

  - name: records, where old losses and a new load are no news, but those of a short load are
    interval: 1m
    input_series:
      - { series: tributary_operator_leader, values: 1x30 }
      - { series: 'tributary_records_total{name="a",outcome="dead_lettered"}', values: 0x20 1x10 }
      - { series: 'tributary_records_total{name="old",outcome="dead_lettered",pod="1"}', values: 9x20 stale }
      - { series: 'tributary_records_total{name="old",outcome="dead_lettered",pod="2"}', values: _x21 9x9 }
      - { series: 'tributary_records_total{name="short",outcome="dead_lettered"}', values: _x25 4x5 }
      - { series: 'tributary_records_total{name="clean",outcome="dead_lettered"}', values: _x25 0x5 }
      - { series: 'tributary_output_records_total{name="short",output="mail",outcome="dropped"}', values: _x25 4x5 }
      - { series: 'tributary_records_total{name="reloaded",outcome="dead_lettered"}', values: 9x20 0x10 }
      - { series: 'tributary_records_total{name="well",outcome="written"}', values: 0+9x30 }
      - { series: 'tributary_output_records_total{name="a",output="mail",outcome="dropped"}', values: 0+1x30 }
      - { series: 'tributary_output_records_total{name="a",output="hook",outcome="sent"}', values: 0+1x30 }
      - { series: 'tributary_lag_records{kind="StreamIngest",name="a"}', values: 20000+100x30 }
      - { series: 'tributary_lag_records{kind="StreamIngest",name="recovering"}', values: 90000-100x30 }
      - { series: 'tributary_lag_records{kind="StreamIngest",name="slight"}', values: 0+10x30 }
      - { series: 'tributary_resource_degraded{name="a",reason="ManyDeadLetters"}', values: 1x30 }
      - { series: 'tributary_lag_seconds{name="a"}', values: 0+60x30 }
      - { series: 'tributary_lag_seconds{name="slight"}', values: 20x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - labels: ALERTS{alertname="TributaryDeadLetters",alertstate="firing",severity="warning",name="a"}
            value: 1
          - labels: ALERTS{alertname="TributaryDeadLetters",alertstate="firing",severity="warning",name="short"}
            value: 1
          - labels: ALERTS{alertname="TributaryOutputLosing",alertstate="firing",severity="warning",name="short",output="mail"}
            value: 1
          - labels: ALERTS{alertname="TributaryDegraded",alertstate="firing",severity="warning",name="a",reason="ManyDeadLetters"}
            value: 1
          - labels: ALERTS{alertname="TributaryOutputLosing",alertstate="firing",severity="warning",name="a",output="mail"}
            value: 1
          - labels: ALERTS{alertname="TributaryLagGrowing",alertstate="firing",severity="warning",kind="StreamIngest",name="a"}
            value: 1
          - labels: ALERTS{alertname="TributaryLagHigh",alertstate="firing",severity="warning",name="a"}
            value: 1

  - name: runs and migrations
    interval: 1m
    input_series:
      - { series: tributary_operator_leader, values: 1x1440 }
      - { series: 'tributary_resource_ready{name="a",state="ready",reason="Running"}', values: 1x60 }
      - { series: 'tributary_records_read_total{name="a"}', values: 5x60 }
      - { series: 'tributary_progress_ratio{name="a"}', values: 0.5x60 }
      - { series: 'tributary_resource_ready{name="slow",state="working",reason="Loading"}', values: 0x60 }
      - { series: 'tributary_records_read_total{name="slow"}', values: 0+1x60 }
      - { series: 'tributary_progress_ratio{name="slow"}', values: 0x60 }
      - { series: 'tributary_resource_ready{name="done",state="ready",reason="Completed"}', values: 1x60 }
      - { series: 'tributary_records_read_total{name="done"}', values: 5x60 }
      - { series: 'tributary_progress_ratio{name="done"}', values: 1x60 }
      - { series: 'tributary_migration_phase{name="b",phase="AwaitingApproval"}', values: 1x1440 }
      - { series: 'tributary_migration_phase{name="large",phase="Copying"}', values: 1x1440 }
    promql_expr_test:
      - expr: *firing
        eval_time: 1h
        exp_samples:
          - labels: ALERTS{alertname="TributaryNoProgress",alertstate="firing",severity="warning",name="a"}
            value: 1
      - expr: *firing
        eval_time: 1d
        exp_samples:
          - labels: ALERTS{alertname="TributaryMigrationAwaitsApproval",alertstate="firing",severity="info",name="b"}
            value: 1

  - name: the operator, whose standby never takes over
    interval: 1m
    input_series:
      - { series: 'tributary_operator_leader{pod="1"}', values: 1x20 stale }
      - { series: 'tributary_operator_leader{pod="2"}', values: 0x40 }
      - { series: 'tributary_operator_queue_wait_seconds{urgency="edit"}', values: 45x20 stale }
      - { series: 'tributary_operator_api_requests_total{code="403"}', values: 0+6x20 stale }
      - { series: 'tributary_operator_api_requests_total{code="404"}', values: 0+6x40 }
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: ALERTS{alertname="TributaryEditsDelayed",alertstate="firing",severity="warning"}
            value: 1
          - labels: ALERTS{alertname="TributaryApiRefused",alertstate="firing",severity="warning"}
            value: 1
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - labels: ALERTS{alertname="TributaryNoLeader",alertstate="firing",severity="critical"}
            value: 1
