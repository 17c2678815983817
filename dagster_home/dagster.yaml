telemetry:
  enabled: false

nux:
  enabled: false

python_logs:
  python_log_level: INFO

# A run has parallel steps of its own, so a backfill's runs go one after another.
# A limit on all runs would not do: a killed run stays "started", and would hold its place for ever.
concurrency:
  runs:
    tag_concurrency_limits:
      - {key: dagster/backfill, value: {applyLimitPerUniqueValue: true}, limit: 1}

# Steps report through the event log. Capturing their streams too would start four more processes for each.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
