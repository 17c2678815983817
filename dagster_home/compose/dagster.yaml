# The instance of docker-compose.yml. Tasks carry this file's content, so it names secrets and holds none.
telemetry:
  enabled: false

nux:
  enabled: false

python_logs:
  python_log_level: INFO

storage:
  postgres:
    postgres_db:
      # SQLAlchemy 2.1 would choose psycopg 3, which dagster-postgres does not install.
      scheme: postgresql+psycopg2
      hostname: {env: POSTGRES_HOST}
      port: {env: POSTGRES_PORT}
      username: odpipe
      password: {env: POSTGRES_PASSWORD}
      db_name: odpipe

# Steps on different workers pass their outputs through these files.
local_artifact_storage:
  module: dagster._core.storage.root
  class: LocalArtifactStorage
  config:
    base_dir: {env: DAGSTER_FILES}

compute_logs:
  module: dagster._core.storage.local_compute_log_manager
  class: LocalComputeLogManager
  config:
    base_dir: {env: DAGSTER_FILES}

# Each run is a process in the code server's container, and a backfill has a run for each state.
concurrency:
  runs:
    tag_concurrency_limits:
      - {key: dagster/backfill, value: {applyLimitPerUniqueValue: true}, limit: 4}
