# POOL=chem CONDOR_HOST=cm.example.org docker compose up
# The page is at http://127.0.0.1:9631/, Prometheus at :9090 and Grafana at :3000.
# Within the project's own network nothing is authenticated, so ports are published on loopback only.
name: supercollector

x-supercollector: &supercollector
  build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  supercollector:
    <<: *supercollector
    command: [serve, "--listen=0.0.0.0:9630", "--http=0.0.0.0:9631", --insecure, "--expect-pool=${POOL:-local}"]
    ports: ["127.0.0.1:9630:9630", "127.0.0.1:9631:9631"]
    volumes: ["history:/var/lib/supercollector"]
    healthcheck:
      test: [CMD, supercollector, pools]

  leaf:
    <<: *supercollector
    command:
      - leaf
      - --pool=${POOL:-local}
      - --condor-poll=${CONDOR_HOST:-host.docker.internal}
      - --upstream=supercollector:9630
      - --http=0.0.0.0:9633
      - --insecure
    volumes: ["leaf:/var/lib/supercollector"]
    extra_hosts: ["host.docker.internal:host-gateway"]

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
