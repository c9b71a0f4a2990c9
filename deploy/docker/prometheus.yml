rule_files: [alerts.yml]

scrape_configs:
  - job_name: supercollector
    scrape_interval: 15s
    static_configs:
      - targets: ["supercollector:9631", "leaf:9633"]
