rule_files: [../../config/recording-rules.yaml, ../../config/alerts.yaml]
evaluation_interval: 2m

tests:
  - name: under-used ports
    interval: 2m
    input_series:
      - {series: 'pciemon_port_busy_seconds_total{instance="a",port="idle"}', values: 0x800}
      - {series: 'pciemon_port_watched_seconds_total{instance="a",port="idle"}', values: 0+120x800}
      - {series: 'pciemon_port_info{instance="a",port="idle",kind="root_port",name="card2",devices="card2"}', values: 1x800}
      - {series: 'pciemon_port_busy_seconds_total{instance="a",port="uplink"}', values: 0+0.06x800}
      - {series: 'pciemon_port_watched_seconds_total{instance="a",port="uplink"}', values: 0+120x800}
      - {series: 'pciemon_port_info{instance="a",port="uplink",kind="root_port",name="pod",devices="card0, mlx5_0",switch="true"}', values: 1x800}
      # Silent: a nightly job of ten minutes, a spare, and the chipset.
      - {series: 'pciemon_port_busy_seconds_total{instance="a",port="nightly"}', values: 0x400 120+120x4 600x400}
      - {series: 'pciemon_port_watched_seconds_total{instance="a",port="nightly"}', values: 0+120x800}
      - {series: 'pciemon_port_info{instance="a",port="nightly",kind="root_port"}', values: 1x800}
      - {series: 'pciemon_port_busy_seconds_total{instance="a",port="spare"}', values: 0x800}
      - {series: 'pciemon_port_watched_seconds_total{instance="a",port="spare"}', values: 0+120x800}
      - {series: 'pciemon_port_info{instance="a",port="spare",kind="root_port",spare="true"}', values: 1x800}
      - {series: 'pciemon_port_busy_seconds_total{instance="a",port="chipset"}', values: 0x800}
      - {series: 'pciemon_port_watched_seconds_total{instance="a",port="chipset"}', values: 0+120x800}
      - {series: 'pciemon_port_info{instance="a",port="chipset",kind="chipset"}', values: 1x800}
    alert_rule_test:
      - {alertname: PcieLinkUnderutilized, eval_time: 20h, exp_alerts: []}  # a fresh boot
      - alertname: PcieLinkUnderutilized
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: info, instance: a, port: idle, name: card2, devices: card2}
            exp_annotations:
              summary: A populated PCIe port is hardly ever busy.
              description: Port idle on a, with card2, was busy for 0% of the last day.
              runbook: runbook.md#pcielinkunderutilized
          - exp_labels: {severity: info, instance: a, port: uplink, name: pod, devices: "card0, mlx5_0", switch: "true"}
            exp_annotations:
              summary: A populated PCIe port is hardly ever busy.
              description: >-
                The switch uplink at uplink on a, with card0, mlx5_0, was busy for 0.05% of the last day. Traffic
                between these devices stays in the switch and is not counted, so they may be busy with each other.
              runbook: runbook.md#pcielinkunderutilized

  - name: own figures of a drive and a GPU
    interval: 1m
    input_series:
      - {series: 'pciemon_device_bytes_total{instance="a:10100",port="p",address="d",direction="to_device",source="block"}', values: 0+60e6x20}
      - {series: 'pciemon_device_info{instance="a:10100",port="p",address="g",class="gpu",name="nvidia0",pci_bus_id="00000000:19:00.0"}', values: 1x20}
      - {series: 'DCGM_FI_PROF_PCIE_RX_BYTES{instance="a:9400",gpu="0",pci_bus_id="00000000:19:00.0"}', values: 8e9x20}
      - {series: 'DCGM_FI_PROF_PCIE_TX_BYTES{instance="a:9400",gpu="0",pci_bus_id="00000000:19:00.0"}', values: 2e9x20}
      # The same slot of another host.
      - {series: 'DCGM_FI_PROF_PCIE_RX_BYTES{instance="b:9400",gpu="0",pci_bus_id="00000000:19:00.0"}', values: 9e9x20}
    promql_expr_test:
      - expr: round(device_direction:pciemon_megabytes_per_second:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a:10100",port="p",address="d",direction="to_device",source="block"}', value: 1}
          - {labels: '{instance="a:10100",port="p",address="g",direction="to_device",source="dcgm"}', value: 8000}
          - {labels: '{instance="a:10100",port="p",address="g",direction="from_device",source="dcgm"}', value: 2000}
