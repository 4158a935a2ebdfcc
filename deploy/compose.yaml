# A whole deployment on one machine. docs/operators/deploying.md says how to fill deploy/secrets.
name: sette

x-archive: &archive
  SETTE_ARCHIVE: postgresql://sette:${POSTGRES_PASSWORD:?see docs/operators/deploying.md}@postgres/sette

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-sette: &sette
  <<: *confined
  image: sette:0.1.0
  # It is built here, and a registry's image of that name would be a stranger's.
  pull_policy: never
  networks: [back]
  tmpfs: [/tmp]

x-worker: &worker
  <<: *sette
  environment:
    <<: *archive
    SETTE_REDIS: redis://:${REDIS_PASSWORD:?see docs/operators/deploying.md}@redis:6379
    # The proxy ends TLS, and nothing else is published.
    SETTE_PLAINTEXT: "true"
    SETTE_WEB: "true"
    SETTE_WEB_LISTEN: 0.0.0.0:8080
  secrets: [ring.json, token.pub]
  # Calls, background work and the archive each get SETTE_GRACE, 10 s.
  stop_grace_period: 35s
  depends_on:
    redis: {condition: service_healthy}
    postgres: {condition: service_healthy}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        import sys, grpc
        check = grpc.insecure_channel(sys.argv[1]).unary_unary("/grpc.health.v1.Health/Check")
        sys.exit(check(b"", timeout=3) != b"\x08\x01")  # SERVING
      - 127.0.0.1:50051
    interval: 10s
    start_period: 40s

services:
  # Two services and not two replicas, so that they can be restarted in turn.
  worker-1:
    <<: *worker
    build: {context: .., dockerfile: deploy/Dockerfile}
  worker-2: *worker

  monitor:
    <<: *sette
    command: [monitor, --key, /run/secrets/operator.pub]
    environment: *archive
    secrets: [operator.pub]
    depends_on:
      worker-1: {condition: service_healthy}

  proxy:
    <<: *confined
    image: haproxy:2.6
    environment:
      PROXY_LISTEN: :8443
      PROXY_WEB_LISTEN: :8444
      PROXY_PEM: /run/secrets/tls.pem
      WORKER_1: worker-1:50051
      WORKER_2: worker-2:50051
      WORKER_1_WEB: worker-1:8080
      WORKER_2_WEB: worker-2:8080
    secrets: [tls.pem]
    volumes: [./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro]
    ports: ["${PUBLISH:-127.0.0.1:8443}:8443", "${PUBLISH_WEB:-127.0.0.1:8444}:8444"]
    networks: [front, back]
    ulimits: {nofile: 65536}

  redis:
    <<: *confined
    image: redis:8
    user: redis
    command: [redis-server, /etc/redis.conf, --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    volumes: [./redis.conf:/etc/redis.conf:ro, redis:/data]
    networks: [back]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s
      start_period: 5m

  postgres:
    <<: *confined
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: sette
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    tmpfs: [/tmp, "/run/postgresql:mode=1777"]
    networks: [back]
    healthcheck:
      # Over TCP, as the server that sets up a new database answers on the socket alone.
      test: pg_isready --host 127.0.0.1 --username sette
      interval: 5s
      start_period: 1m

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes: [./prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    # It has no authentication.
    ports: ["127.0.0.1:9090:9090"]
    networks: [front, back]

networks:
  front:
  back: {internal: true}

volumes:
  redis:
  postgres:
  prometheus:

secrets:
  ring.json: {file: secrets/ring.json}
  token.pub: {file: secrets/token.pub}
  operator.pub: {file: secrets/operator.pub}
  tls.pem: {file: secrets/tls.pem}
