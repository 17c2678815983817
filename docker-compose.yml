# odpipe on a cluster. See docs/deployment.md.

x-environment: &environment
  DAGSTER_HOME: /opt/odpipe/dagster_home/compose
  DAGSTER_FILES: /var/lib/odpipe/dagster
  ODPIPE_DATA: /var/lib/odpipe/data
  # The GPU locks lie here, so that two containers never take one GPU.
  XDG_CACHE_HOME: /var/lib/odpipe/cache
  CODE_HOST: code
  CODE_PORT: "4000"
  POSTGRES_HOST: ${POSTGRES_HOST:-postgres}
  POSTGRES_PORT: ${POSTGRES_PORT:-5432}
  POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one, as docs/deployment.md shows}
  CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?choose one, as docs/deployment.md shows}@${REDIS_HOST:-redis}:${REDIS_PORT:-6379}/0
  # A run hands its settings to the workers, but not its secrets.
  CENSUS_API_KEY:
  ODPIPE_MIRROR:

x-checks: &checks
  interval: 30s
  timeout: 30s
  retries: 5
  start_period: 60s

x-odpipe: &odpipe
  build: .
  init: true
  restart: unless-stopped
  environment: *environment
  volumes:
    - shared:/var/lib/odpipe
  depends_on: &stores
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *odpipe
  healthcheck:
    <<: *checks
    test: [CMD-SHELL, 'celery inspect ping --timeout 5 | grep -F "@$$(hostname): OK"']

services:
  postgres:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: odpipe
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one, as docs/deployment.md shows}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *checks
      interval: 5s
      # Over TCP, because the image's first, temporary server answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, odpipe]

  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    # Nothing is saved: a task is of no use once its run has ended.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?choose one, as docs/deployment.md shows}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      <<: *checks
      interval: 5s
      test: [CMD-SHELL, redis-cli ping | grep PONG]

  code:
    <<: *odpipe
    command: [dagster, api, grpc, --host, 0.0.0.0, --port, "4000", --module-name, odpipe.assets]
    # Runs start here, so this service alone takes the settings.
    environment:
      <<: *environment
      DAGSTER_CLI_ASSET_MATERIALIZE_MODULE_NAME: odpipe.assets
      ODPIPE_DATASET:
      ODPIPE_PLACES:
      ODPIPE_PLACE_FACTS:
      ODPIPE_STATES:
      ODPIPE_YEAR:
      ODPIPE_OSM_DATE:
      ODPIPE_JOB_TYPE:
      ODPIPE_POI_SOURCE:
      ODPIPE_OVERPASS_COUNTIES:
      ODPIPE_AREAS:
      ODPIPE_REQUEST_INTERVAL:
      ODPIPE_RETRY_WAIT:
      ODPIPE_MODELS:
      ODPIPE_MODEL_OPTIONS:
      ODPIPE_PROTOCOL:
      ODPIPE_SCHEDULE:
      ODPIPE_TRACKS:
      ODPIPE_SEEDS:
      ODPIPE_DEVICE:
      ODPIPE_SCENARIOS:
      ODPIPE_HIDDEN_FEATURES:
      ODPIPE_KNOWN_FLOWS:
      ODPIPE_KNOWN_FROM:
      ODPIPE_MASKS:
      ODPIPE_EXPERIMENTS:
      ODPIPE_DIVISION:
      ODPIPE_REFRESH: ${ODPIPE_REFRESH:-on}
      ODPIPE_REFRESH_CRON:
    healthcheck:
      <<: *checks
      interval: 15s
      test: [CMD, dagster, api, grpc-health-check, --port, "4000"]

  webserver:
    <<: *odpipe
    command: [dagster-webserver, --host, 0.0.0.0, --port, "3000", --workspace, /opt/odpipe/dagster_home/compose/workspace.yaml]
    ports:
      # The UI has no login, and whoever reaches it can launch runs.
      - 127.0.0.1:3000:3000
    depends_on: &code
      <<: *stores
      code: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:3000/server_info')"]

  daemon:
    <<: *odpipe
    command: [dagster-daemon, run, --workspace, /opt/odpipe/dagster_home/compose/workspace.yaml]
    depends_on: *code
    healthcheck:
      <<: *checks
      test: [CMD, dagster-daemon, liveness-check]

  cpu-worker:
    <<: *worker
    command: [odpipe, worker, cpu]

  gpu-worker:
    <<: *worker
    command: [odpipe, worker, gpu]
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

volumes:
  postgres:
  shared:
