# An example Prometheus configuration. The rule files are looked for beside it.
global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files:
  - recording-rules.yaml
  - alerts.yaml

scrape_configs:
  - job_name: pciemon
    static_configs:
      - targets: ["localhost:10100"]
