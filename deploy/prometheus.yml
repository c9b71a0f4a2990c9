# The supercollector has the figures of all pools, so it is the only target that totals need.
scrape_configs:
  - job_name: supercollector
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9631"]
