apiVersion: 1
providers:
  - {name: supercollector, type: file, options: {path: /etc/grafana/dashboards}}
