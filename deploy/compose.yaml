# A cluster of two nodes on one machine, to try reckon or to develop against it.
# Kafka and the database have no replicas here; see docs/operations.md.
name: reckon

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    RECKON_CONFIG: /etc/reckon/reckon.toml
    RECKON_TOKEN: ${RECKON_TOKEN:?set it to the secret of the admin token}
    RECKON_MAX_MEMORY: 512MiB
    RECKON_KAFKA: kafka:9092
    RECKON_REDIS: redis://redis:6379
    RECKON_SQL: postgres://reckon:${POSTGRES_PASSWORD:?set it to letters and digits}@postgres:5432/reckon?sslmode=disable
  volumes:
    - ./reckon.toml:/etc/reckon/reckon.toml:ro
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
    postgres: {condition: service_healthy}
  healthcheck:
    test: [CMD, /usr/bin/reckon, status]
    interval: 10s

services:
  node-1:
    <<: *node
    ports: ["127.0.0.1:7379:7379", "127.0.0.1:7380:7380"]

  node-2:
    <<: *node
    ports: ["127.0.0.1:7389:7379", "127.0.0.1:7390:7380"]

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:9092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  # Redis is only a cache here, and the workers fill it again.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: reckon
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, reckon]
      interval: 5s
      retries: 12

volumes:
  kafka:
  postgres:
