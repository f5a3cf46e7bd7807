# NATS and workers on one machine. Send work from the host with `fftq submit`.
#
#   docker compose up --scale worker=3                   three CPU workers
#   docker compose --profile gpu up --scale worker=0     one worker for all GPUs
#   docker compose --profile monitoring up               with the dashboard on 127.0.0.1:8787, and Prometheus on 127.0.0.1:9090
#
# The gpu profile needs the NVIDIA Container Toolkit.
name: fftq

x-worker: &worker
  # A worker publishes no port and has no fixed name, so it can be scaled.
  # Producers dial the container's own address, as a Linux host can. Where they cannot, as
  # with Docker Desktop, they send their samples through NATS.
  command: [worker, --http, ":8080", --direct, ":4230"]
  depends_on:
    nats:
      condition: service_healthy
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
    interval: 10s
    timeout: 3s
    start_period: 30s
  restart: unless-stopped
  stop_grace_period: 40s

x-environment: &environment
  FFTQ_SERVER: nats://nats:4222
  FFTQ_QUEUE: ${FFTQ_QUEUE:-default}

services:
  nats:
    image: nats:2.15-alpine
    command: [--config, /etc/fftq/nats/open.conf]
    # The server asks for no password, so only this machine may reach it.
    ports:
      - 127.0.0.1:4222:4222
      - 127.0.0.1:8222:8222
    volumes:
      - ./deploy/nats:/etc/fftq/nats:ro
      - jetstream:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      timeout: 3s
      start_period: 30s
    restart: unless-stopped

  worker:
    <<: *worker
    build:
      context: .
      dockerfile: deploy/Dockerfile
      target: cpu
    environment:
      <<: *environment
      FFTQ_ENGINE: cpu

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      dockerfile: deploy/Dockerfile
      target: gpu
    environment:
      <<: *environment
      # Not auto: a GPU that is missing should stop this worker, not slow it down.
      FFTQ_ENGINE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  dashboard:
    profiles: [monitoring]
    build:
      context: .
      dockerfile: deploy/Dockerfile
      target: cpu
    # A published port needs a listener beyond the container's loopback. Only this machine can reach it.
    command: [dashboard, --http, ":8787", --insecure]
    ports:
      - 127.0.0.1:8787:8787
    environment:
      FFTQ_SERVER: nats://nats:4222
    restart: unless-stopped

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    # It asks for no password either.
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - metrics:/prometheus
    restart: unless-stopped

volumes:
  jetstream:
  metrics:
