rule_files: [alerts.yml]

scrape_configs:
  - job_name: supercollector
    scrape_interval: 15s
    static_configs:
      - targets: ["pools:9631", "pools:9633"]
