# For `promtool test rules`. Each case lists all the alerts that fire, so no other may.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a busy, healthy deployment is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="sette"}', values: 1x30}
      - {series: sette_redis_up, values: 1x30}
      - {series: sette_store_whole, values: 1x30}
      - {series: sette_archive_up, values: 1x30}
      - {series: sette_memory_mark_passed, values: 0x30}
      - {series: sette_verification_alarms, values: 0x30}
      - {series: sette_quarantined_books, values: 0x30}
      - {series: sette_frozen_wallets, values: 0x30}
      - {series: sette_overdue_tables, values: 0x30}
      - {series: 'sette_problem{kind="archive_older"}', values: 0x30}
      - {series: 'sette_archive_lag_seconds{instance="a"}', values: 40x30}
      - {series: 'sette_archive_lag_seconds{instance="b"}', values: 40x30}
      - {series: 'sette_problem{kind="witness_down"}', values: 0x26 1x3}
      - {series: 'sette_problem{kind="witness_quorum_lost"}', values: 0x26 1x3}
      - {series: sette_unverified_runs, values: 7x30}
      - {series: sette_last_verified_timestamp_seconds, values: 0+60x30}
      - {series: 'sette_call_seconds_count{outcome="ok"}', values: 0+6000x30}
      - {series: 'sette_call_seconds_count{outcome="refused"}', values: 0+3000x30}
      - {series: 'sette_call_seconds_count{outcome="shed"}', values: 0+30x30}
      - {series: sette_conflicts_total, values: 0+600x30}
      - {series: 'sette_call_seconds_bucket{rpc="Act",le="0.25"}', values: 0+5990x30}
      - {series: 'sette_call_seconds_bucket{rpc="Act",le="+Inf"}', values: 0+6000x30}
      - {series: 'sette_timer_lag_seconds_bucket{le="1.0"}', values: 0+60x30}
      - {series: 'sette_timer_lag_seconds_bucket{le="+Inf"}', values: 0+60x30}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: trouble with money fires once, however many workers report it
    interval: 1m
    input_series:
      - {series: sette_store_whole, values: 1x30}
      - {series: 'sette_verification_alarms{instance="a"}', values: 1x30}
      - {series: 'sette_verification_alarms{instance="b"}', values: 1x30}
      - {series: 'sette_money_in_transit{instance="a",currency="EUR"}', values: 500x30}
      - {series: 'sette_money_in_transit{instance="b",currency="EUR"}', values: 500x30}
      - {series: 'sette_money_in_transit{instance="a",currency="CHF"}', values: 20x30}
      - {series: sette_quarantined_books, values: 1x30}
      - {series: sette_frozen_wallets, values: 3x30}
      - {series: sette_unverified_runs, values: 1+5x30}
      - {series: sette_last_verified_timestamp_seconds, values: 0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SetteVerificationFailed"}', value: 1}
          - {labels: '{alertname="SetteMoneyStuck"}', value: 2}
          - {labels: '{alertname="SetteBooksQuarantined"}', value: 1}
          - {labels: '{alertname="SetteWalletsFrozen"}', value: 1}
          - {labels: '{alertname="SetteMonitorStalled"}', value: 1}

  - name: a witness that disagrees pages at once, and one that is down is given time
    interval: 1m
    input_series:
      - {series: sette_store_whole, values: 1x30}
      - {series: 'sette_problem{kind="witness_disagrees"}', values: 1x30}
      - {series: 'sette_problem{kind="witness_quorum_lost"}', values: 1x30}
      - {series: 'sette_problem{instance="a",kind="witness_down"}', values: 1x30}
      - {series: 'sette_problem{instance="b",kind="witness_down"}', values: 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="SetteWitnessDisagrees"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SetteWitnessDisagrees"}', value: 1}
          - {labels: '{alertname="SetteWitnessQuorumLost"}', value: 1}
          - {labels: '{alertname="SetteWitnessDown"}', value: 1}

  - name: a lost archive lags and then fills Redis
    interval: 1m
    input_series:
      - {series: sette_store_whole, values: 1x30}
      - {series: sette_archive_up, values: 0x30}
      - {series: sette_archive_lag_seconds, values: 0+60x30}
      - {series: sette_memory_mark_passed, values: 0x20 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="SetteArchiveDown"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SetteArchiveDown"}', value: 1}
          - {labels: '{alertname="SetteArchiveLags"}', value: 1}
          - {labels: '{alertname="SetteMemoryMarkPassed"}', value: 1}

  - name: one lost primary of a cluster pages, although workers still commit
    interval: 1m
    input_series:
      - {series: sette_redis_up, values: 1x5}
      - {series: sette_store_whole, values: 0x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="SetteRedisDown"}', value: 1}

  - name: silence is not taken for health
    interval: 1m
    input_series:
      - {series: 'up{job="sette"}', values: 0x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="SetteUnobserved"}', value: 1}
          - {labels: '{alertname="SetteWorkerDown"}', value: 1}

  - name: overload
    interval: 1m
    input_series:
      - {series: sette_store_whole, values: 1x30}
      - {series: sette_overdue_tables, values: 4x30}
      - {series: 'sette_call_seconds_count{outcome="ok"}', values: 0+6000x30}
      - {series: 'sette_call_seconds_count{outcome="shed"}', values: 0+120x30}
      - {series: sette_conflicts_total, values: 0+9000x30}
      - {series: 'sette_call_seconds_bucket{rpc="Act",le="0.25"}', values: 0+5000x30}
      - {series: 'sette_call_seconds_bucket{rpc="Act",le="0.5"}', values: 0+6000x30}
      - {series: 'sette_call_seconds_bucket{rpc="Act",le="+Inf"}', values: 0+6000x30}
      - {series: 'sette_timer_lag_seconds_bucket{le="1.0"}', values: 0+50x30}
      - {series: 'sette_timer_lag_seconds_bucket{le="2.5"}', values: 0+60x30}
      - {series: 'sette_timer_lag_seconds_bucket{le="+Inf"}', values: 0+60x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SetteTablesOverdue"}', value: 1}
          - {labels: '{alertname="SetteCallsFailing"}', value: 1}
          - {labels: '{alertname="SetteActionsSlow"}', value: 1}
          - {labels: '{alertname="SetteTimersLate"}', value: 1}
          - {labels: '{alertname="SetteBooksContended"}', value: 1}

  - name: each problem that has no gauge of its own alerts, but a paused table does not
    interval: 1m
    input_series:
      - {series: sette_store_whole, values: 1x70}
      - {series: 'sette_problem{kind="redis_unwritable"}', values: 1x70}
      - {series: 'sette_problem{kind="redis_rewound"}', values: 1x70}
      - {series: 'sette_problem{kind="archive_older"}', values: 1x70}
      - {series: 'sette_problem{kind="archive_unwritable"}', values: 1x70}
      - {series: 'sette_problem{kind="archive_nearly_full"}', values: 1x70}
      - {series: 'sette_problem{kind="side_records_unreadable"}', values: 1x70}
      - {series: 'sette_problem{kind="room_running_out"}', values: 1x70}
      - {series: 'sette_problem{kind="service_paused"}', values: 1x70}
      - {series: 'sette_problem{kind="tables_unfunded"}', values: 1x70}
      - {series: 'sette_problem{kind="tables_paused"}', values: 1x70}
      - {series: 'sette_problem{kind="no_memory_mark"}', values: 1x70}
      - {series: 'sette_problem{kind="any_issuer"}', values: 1x70}
      - {series: 'sette_problem{kind="unsafe_redis_accepted"}', values: 1x70}
      - {series: 'sette_problem{kind="platform_waiting"}', values: 1x70}
      - {series: 'sette_problem{kind="platform_refuses"}', values: 1x70}
      - {series: 'sette_problem{kind="job_failing"}', values: 1x70}
      - {series: 'sette_problem{kind="worker_outdated"}', values: 1x70}
      - {series: 'sette_problem{kind="worker_fenced"}', values: 1x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="SetteRedisDown"}', value: 1}
          - {labels: '{alertname="SetteHistoryAtRisk"}', value: 4}
          - {labels: '{alertname="SetteSideRecordsUnreadable"}', value: 1}
          - {labels: '{alertname="SetteRoomRunningOut"}', value: 1}
          - {labels: '{alertname="SettePlayHeld"}', value: 2}
          - {labels: '{alertname="SettePlatformOwed"}', value: 2}
          - {labels: '{alertname="SetteRiskySettings"}', value: 3}
          - {labels: '{alertname="SetteWorkerUnfit"}', value: 3}
