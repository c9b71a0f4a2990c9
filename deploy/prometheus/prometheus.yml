rule_files: [alerts.yml]

scrape_configs:
  # A supercollector has the figures of all pools. Add any second one, and the leaves (port 9633) for their own health.
  - job_name: supercollector
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9631"]
    # With --http-cert and --http-token:
    # scheme: https
    # tls_config: {ca_file: ca.crt}
    # authorization: {credentials_file: http.token}
