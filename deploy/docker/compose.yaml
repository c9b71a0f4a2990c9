# POOL=chem CONDOR_HOST=cm.example.org docker compose up
# The page is at http://127.0.0.1:9631/, Prometheus at :9090 and Grafana at :3000.
# Whatever can be reached from the host only reads, and asks for no password. So ports are published on loopback only.
name: supercollector

x-supercollector: &supercollector
  build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Every account of the host can reach a container's address. So gRPC stays on a loopback that only the next two share.
  # This service holds that network, so that either of them can restart.
  pools:
    <<: *supercollector
    entrypoint: [sleep, infinity]
    init: true
    ports: ["127.0.0.1:9631:9631"]
    extra_hosts: ["host.docker.internal:host-gateway"]

  supercollector:
    <<: *supercollector
    command: [serve, "--http=0.0.0.0:9631", --http-host=pools, --insecure, "--expect-pool=${POOL:-local}"]
    network_mode: service:pools
    volumes: ["history:/var/lib/supercollector"]
    healthcheck:
      test: [CMD, supercollector, pools]

  leaf:
    <<: *supercollector
    command:
      - leaf
      - --pool=${POOL:-local}
      - --condor-poll=${CONDOR_HOST:-host.docker.internal}
      - --upstream=127.0.0.1:9630
      - --http=0.0.0.0:9633
      - --http-host=pools
      - --insecure
    network_mode: service:pools
    volumes: ["leaf:/var/lib/supercollector"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/supercollector.json
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/supercollector.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/supercollector.yml:ro
      - ../grafana:/etc/grafana/dashboards:ro

volumes:
  history:
  leaf:
  prometheus:
