# Copy env.example to .env, fill it in, and run: docker compose up --build --detach
name: forewarn

x-forewarn: &forewarn
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: .env
  environment:
    FOREWARN_URL: ${FOREWARN_URL:?Set FOREWARN_URL in .env}
    FOREWARN_SECRET_KEY: ${FOREWARN_SECRET_KEY:?Set FOREWARN_SECRET_KEY in .env}
    DATABASE_URL: postgresql://forewarn:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres:5432/forewarn
    REDIS_URL: redis://redis:6379/0
  volumes:
    - data:/data # the web process spools an upload here, and a worker reads it
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 1m # so that a message on its way is marked, and not sent again
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  migrate:
    <<: *forewarn
    command: [forewarn, manage, migrate, --no-input]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *forewarn
    ports:
      - 127.0.0.1:8000:8000 # only the TLS proxy may reach it, since its headers are believed
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *forewarn
    command: [celery, -A, governance, worker, --without-gossip, --without-mingle, --without-heartbeat]
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      test: [CMD-SHELL, "celery -A governance inspect ping --timeout 10 --destination celery@$$(uname -n)"]
      interval: 1m
      timeout: 30s
      start_period: 30s

  # It has no health check of its own: /readyz fails when no sweep has run for five minutes.
  beat:
    <<: *forewarn
    command: [celery, -A, governance, beat]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: forewarn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on a socket and then stops.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, forewarn]
      interval: 5s
      start_period: 1m

  # Nothing in it needs to last.
  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  postgres:
