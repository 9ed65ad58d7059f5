# Two workers and a query node on Kafka, NATS, PostgreSQL and S3, with generated orders and a dashboard.
#
#   docker compose -f compose/compose.yaml up --build
#
# The console is at http://127.0.0.1:7070 (token: local-only) and Grafana at http://127.0.0.1:3000.
# The secrets here are for one machine: every port is published on loopback only.
name: streamcube

x-health: &health {interval: 5s, timeout: 5s, retries: 24}

x-streamcube: &streamcube
  build: {context: .., dockerfile: compose/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    STREAMCUBE_CATALOG: postgres://streamcube:local-only@postgres/streamcube?sslmode=disable
    STREAMCUBE_STORE: s3://streamcube?endpoint=http://s3:8333
    STREAMCUBE_NATS: nats://nats:4222
    STREAMCUBE_LISTEN: 0.0.0.0:7070
    STREAMCUBE_TOKEN: local-only
    STREAMCUBE_READ_TOKEN: local-reader
    STREAMCUBE_ALLOW_PLAINTEXT_SECRETS: "true" # the containers share a private network, without TLS
    STREAMCUBE_MEMORY: 1GiB
    AWS_ACCESS_KEY_ID: streamcube
    AWS_SECRET_ACCESS_KEY: local-only
    AWS_EC2_METADATA_DISABLED: "true"
  healthcheck:
    <<: *health
    test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:7070/healthz"]
  depends_on:
    kafka: {condition: service_healthy}
    nats: {condition: service_healthy}
    postgres: {condition: service_healthy}
    s3: {condition: service_healthy}

services:
  worker:
    <<: *streamcube
    command: [run, /shop.yaml, --brokers, "kafka:9092", --roles, "ingest,merge"]
    volumes: ["./shop.yaml:/shop.yaml:ro"]
    deploy: {replicas: 2}

  query:
    <<: *streamcube
    command: [run, --roles, serve]
    ports: ["127.0.0.1:7070:7070"]

  orders:
    build: {context: .., dockerfile: compose/Dockerfile}
    restart: unless-stopped
    entrypoint: [orders, -broker, "kafka:9092"]
    depends_on:
      kafka: {condition: service_healthy}

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_LISTENER_NAMES: QUORUM
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LISTENERS: INSIDE://:9092,QUORUM://:9093,HOST://:9094
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,HOST://127.0.0.1:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,QUORUM:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_RETENTION_HOURS: 6
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9094:9094"]
    healthcheck:
      <<: *health
      timeout: 20s
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "127.0.0.1:9092", --list]

  nats:
    image: nats:2.15-alpine
    command: [--jetstream, --store_dir, /data, --http_port, "8222"]
    volumes: ["nats:/data"]
    ports: ["127.0.0.1:4222:4222"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8222/healthz"]

  postgres:
    image: postgres:17-alpine
    environment: {POSTGRES_USER: streamcube, POSTGRES_PASSWORD: local-only}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, streamcube]

  s3:
    image: chrislusf/seaweedfs:4.18
    command: [server, -dir=/data, -s3, -master.telemetry=false, -master.volumeSizeLimitMB=1024, -volume.max=100]
    environment: {AWS_ACCESS_KEY_ID: streamcube, AWS_SECRET_ACCESS_KEY: local-only}
    volumes: ["s3:/data"]
    healthcheck: # also creates the bucket
      <<: *health
      test:
        - CMD-SHELL
        - >-
          wget -qO /dev/null http://127.0.0.1:8333/healthz &&
          (echo s3.bucket.list | weed shell | grep -q 'streamcube.*size' ||
          echo s3.bucket.create -name streamcube | weed shell | grep -q 'created bucket')

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus.yaml:/etc/prometheus/prometheus.yml:ro"]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboard.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/dashboard.json:/dashboard.json:ro
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:3000/api/health"]
    depends_on:
      prometheus: {condition: service_healthy}

volumes: {kafka: {}, nats: {}, postgres: {}, s3: {}}
