# Every worker reports the same figures for the deployment, so those take max, and never sum.
# docs/operators/monitoring.md says what to do about each alert.
groups:
  - name: sette-money
    rules:
      - alert: SetteVerificationFailed
        expr: max(sette_verification_alarms) > 0
        labels: {severity: page}
        annotations: {summary: Archived records do not replay}
      - alert: SetteBooksQuarantined
        expr: max(sette_quarantined_books) > 0
        labels: {severity: page}
        annotations: {summary: A table or wallet takes no command}
      - alert: SetteMoneyStuck
        expr: max by (currency) (sette_money_in_transit) > 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: Transfers between books do not finish}
      - alert: SetteWalletsFrozen
        expr: max(sette_frozen_wallets) > 0
        labels: {severity: ticket}
        annotations: {summary: Wallets wait to be reconciled after a recovery}
      - alert: SetteMonitorStalled
        expr: >
          max(sette_unverified_runs) > 0
          and max(changes(sette_last_verified_timestamp_seconds[5m])) == 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: Archived records are not being verified}
      - alert: SetteWitnessDisagrees
        expr: max(sette_problem{kind="witness_disagrees"}) == 1
        labels: {severity: page}
        annotations: {summary: A witness has seen a history that the archive lacks}
      - alert: SetteWitnessQuorumLost
        expr: max(sette_problem{kind="witness_quorum_lost"}) == 1
        for: 10m
        labels: {severity: page}
        annotations: {summary: Too few witnesses cosign the checkpoints}
      - alert: SetteWitnessDown
        expr: max(sette_problem{kind="witness_down"}) == 1
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: A witness gives no cosignature}

  - name: sette-stores
    rules:
      - alert: SetteRedisDown
        expr: >
          min(sette_redis_up) == 0 or min(sette_store_whole) == 0
          or max(sette_problem{kind="redis_unwritable"}) == 1
        for: 30s
        labels: {severity: page}
        annotations: {summary: Some or all books cannot be reached}
      - alert: SetteMemoryMarkPassed
        expr: max(sette_memory_mark_passed) == 1
        labels: {severity: page}
        annotations: {summary: "Redis is nearly full, so no round starts"}
      - alert: SetteArchiveDown
        # A worker that has not used the archive since it came back still takes it for down.
        expr: min(sette_archive_up) == 0 and absent(sette_verification_alarms)
        for: 2m
        labels: {severity: page}
        annotations: {summary: The archive cannot be reached}
      - alert: SetteArchiveLags
        expr: max(sette_archive_lag_seconds) > 60
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: Records pile up in Redis}
      - alert: SetteHistoryAtRisk
        expr: >
          max by (kind) (sette_problem{kind=~"redis_rewound|archive_(older|unwritable|nearly_full)"}) == 1
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.kind }}: run sette status for what to do"}
      - alert: SetteSideRecordsUnreadable
        expr: max(sette_problem{kind="side_records_unreadable"}) == 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: Names or refused actions cannot be archived}
      - alert: SetteRoomRunningOut
        expr: max(sette_problem{kind="room_running_out"}) == 1
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: Redis or the archive will be full within a week}

  - name: sette-play
    rules:
      - alert: SettePlayHeld
        expr: max by (kind) (sette_problem{kind=~"service_paused|tables_unfunded|house_wallet_empty"}) == 1
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.kind }}: run sette status for what to do"}
      - alert: SettePlatformOwed
        expr: max by (kind) (sette_problem{kind=~"platform_waiting|platform_refuses"}) == 1
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.kind }}: run sette wallet pending"}
      - alert: SetteRiskySettings
        expr: >
          max by (kind) (sette_problem{kind=~"no_memory_mark|any_issuer|unsafe_redis_accepted"}) == 1
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.kind }}: run sette status for what to do"}

  - name: sette-workers
    rules:
      - alert: SetteUnobserved
        expr: absent(sette_store_whole)
        for: 1m
        labels: {severity: page}
        annotations: {summary: No worker reports on the deployment}
      - alert: SetteWorkerDown
        expr: up{job="sette"} == 0
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: A worker does not answer}
      - alert: SetteWorkerUnfit
        expr: max by (kind) (sette_problem{kind=~"job_failing|worker_(outdated|fenced)"}) == 1
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.kind }}: run sette status for what to do"}
      - alert: SetteTablesOverdue
        expr: max(sette_overdue_tables) > 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: Tables wait past their deadlines}
      - alert: SetteCallsFailing
        expr: >
          sum(rate(sette_call_seconds_count{outcome=~"shed|unavailable|fault"}[5m]))
          / sum(rate(sette_call_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations: {summary: Over 1% of calls are shed or fail}
      - alert: SetteActionsSlow
        expr: >
          histogram_quantile(0.99, sum by (le) (rate(sette_call_seconds_bucket{rpc="Act"}[5m])))
          > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: Over 1% of actions take more than 250 ms}
      - alert: SetteTimersLate
        expr: >
          histogram_quantile(0.99, sum by (le) (rate(sette_timer_lag_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: Over 1% of time-outs fall more than a second late}
      - alert: SetteBooksContended
        expr: sum(rate(sette_conflicts_total[5m])) > sum(rate(sette_call_seconds_count[5m])) + 1
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: The average call is decided more than twice}
