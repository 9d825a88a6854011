rule_files: [../../config/recording-rules.yaml, ../../config/alerts.yaml]
group_eval_order: [pciemon-records, pciemon-health, pciemon-usage]

tests:
  - name: saturation is judged at the current speed, and never by a stale one
    interval: 1m
    input_series:
      - {series: 'pciemon_dma_write_bytes_total{instance="a",port="full"}', values: 0+192000000000x40}
      - {series: 'pciemon_port_line_rate_bytes_per_second{instance="a",port="full"}', values: 4000000000x40}
      - {series: 'pciemon_port_info{instance="a",port="full",name="eth1",devices="eth1"}', values: 1x40}
      - {series: 'pciemon_dma_read_bytes_total{instance="a",port="half"}', values: 0+114000000000x40}
      - {series: 'pciemon_mmio_write_bytes_total{instance="a",port="half"}', values: 0+6000000000x40}
      - {series: 'pciemon_port_line_rate_bytes_per_second{instance="a",port="half"}', values: 4000000000x40}
      - {series: 'pciemon_port_info{instance="a",port="half"}', values: 1x40}
      - {series: 'pciemon_dma_write_bytes_total{instance="a",port="stale"}', values: 0+600000000000x40}
      - {series: 'pciemon_port_line_rate_bytes_per_second{instance="a",port="stale"}', values: 4000000000x40}
      - {series: 'pciemon_port_info{instance="a",port="stale"}', values: 1x40}
      - {series: 'pciemon_port_utilization_ratio_sum{instance="a",port="half"}', values: 0+300x40}
      - {series: 'pciemon_port_utilization_ratio_count{instance="a",port="half"}', values: 0+600x40}
    promql_expr_test:
      - expr: round(sum by (direction) (port_direction:pciemon_megabytes_per_second:rate5m{port=~"full|half"}))
        eval_time: 10m
        exp_samples:
          - {labels: '{direction="from_device"}', value: 3200}
          - {labels: '{direction="to_device"}', value: 2000}
      - expr: sum(port_direction:pciemon_utilization:mean5m)
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 0.5}]
    alert_rule_test:
      - {alertname: PcieLinkSaturated, eval_time: 10m, exp_alerts: []}
      - alertname: PcieLinkSaturated
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: full, direction: from_device, name: eth1, devices: eth1}
            exp_annotations:
              summary: A PCIe link is the bottleneck of its devices.
              description: Port full on a, with eth1, carries 80% of its line rate in direction from_device.
              runbook: runbook.md#pcielinksaturated

  - name: peer traffic loads the link too
    interval: 1m
    input_series:
      - {series: 'pciemon_dma_read_bytes_total{instance="a",port="p"}', values: 0+60000000x10}
      - {series: 'pciemon_mmio_write_bytes_total{instance="a",port="p"}', values: 0+120000000x10}
      - {series: 'pciemon_peer_read_bytes_total{instance="a",port="p"}', values: 0+240000000x10}
      - {series: 'pciemon_dma_write_bytes_total{instance="a",port="p"}', values: 0+600000000x10}
      - {series: 'pciemon_peer_write_bytes_total{instance="a",port="p"}', values: 0+1200000000x10}
    promql_expr_test:
      - expr: round(sum by (direction) (port_direction:pciemon_megabytes_per_second:rate5m))
        eval_time: 10m
        exp_samples:
          - {labels: '{direction="from_device"}', value: 30}
          - {labels: '{direction="to_device"}', value: 7}
    alert_rule_test: []

  - name: a narrowed uplink is named, and a wide card in a narrow slot is healthy
    interval: 1m
    input_series:
      - {series: 'pciemon_link_lanes{instance="a",port="p",address="switch"}', values: 8x20}
      - {series: 'pciemon_link_possible_lanes{instance="a",port="p",address="switch"}', values: 16x20}
      - {series: 'pciemon_link_info{instance="a",port="p",address="switch",upstream="p",devices="card0",upstream_max="Gen5 x16",device_max="Gen5 x16"}', values: 1x20}
      - {series: 'pciemon_link_lanes{instance="a",port="q",address="nic"}', values: 8x20}
      - {series: 'pciemon_link_possible_lanes{instance="a",port="q",address="nic"}', values: 8x20}
      - {series: 'pciemon_link_info{instance="a",port="q",address="nic",upstream_max="Gen4 x8",device_max="Gen5 x16"}', values: 1x20}
    alert_rule_test:
      - {alertname: PcieLinkNarrowed, eval_time: 5m, exp_alerts: []}
      - alertname: PcieLinkNarrowed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: p, address: switch, upstream: p, devices: card0, upstream_max: Gen5 x16, device_max: Gen5 x16}
            exp_annotations:
              summary: A PCIe link is narrower than both its ends allow.
              description: The link from p (Gen5 x16) to switch (Gen5 x16) on a, which serves card0, runs at x8.
              runbook: runbook.md#pcielinknarrowed

  - name: only a link that stays slow under its own load alerts
    interval: 1m
    input_series:
      - {series: 'pciemon_port_busy_seconds_total{instance="a",port="busy"}', values: 0+60x30}
      - {series: 'pciemon_port_busy_threshold_bytes_per_second{instance="a",port="busy"}', values: 1x30}
      - {series: 'pciemon_port_busy_seconds_total{instance="a",port="idle"}', values: 0x30}
      - {series: 'pciemon_port_busy_threshold_bytes_per_second{instance="a",port="idle"}', values: 1x30}
      - {series: 'pciemon_link_transfers_per_second{instance="a",port="busy",address="stuck"}', values: 5000000000x30}
      - {series: 'pciemon_link_possible_transfers_per_second{instance="a",port="busy",address="stuck"}', values: 32000000000x30}
      - {series: 'pciemon_link_info{instance="a",port="busy",address="stuck",class="gpu",carries_all="true",upstream="p",devices="card0",upstream_max="Gen5 x16",device_max="Gen5 x16"}', values: 1x30}
      # Silent: an idle GPU, one that flaps, an idle one beside a busy neighbour, and a Gen5 NIC in a Gen4 slot.
      - {series: 'pciemon_link_transfers_per_second{instance="a",port="idle",address="idle"}', values: 2500000000x30}
      - {series: 'pciemon_link_possible_transfers_per_second{instance="a",port="idle",address="idle"}', values: 32000000000x30}
      - {series: 'pciemon_link_info{instance="a",port="idle",address="idle",class="gpu",carries_all="true"}', values: 1x30}
      - {series: 'pciemon_link_transfers_per_second{instance="a",port="busy",address="flaps"}', values: 2500000000x6 32000000000 2500000000x6 32000000000 2500000000x6 32000000000 2500000000x6}
      - {series: 'pciemon_link_possible_transfers_per_second{instance="a",port="busy",address="flaps"}', values: 32000000000x30}
      - {series: 'pciemon_link_info{instance="a",port="busy",address="flaps",class="gpu",carries_all="true"}', values: 1x30}
      - {series: 'pciemon_link_transfers_per_second{instance="a",port="busy",address="neighbour"}', values: 2500000000x30}
      - {series: 'pciemon_link_possible_transfers_per_second{instance="a",port="busy",address="neighbour"}', values: 32000000000x30}
      - {series: 'pciemon_link_info{instance="a",port="busy",address="neighbour",class="gpu"}', values: 1x30}
      - {series: 'pciemon_link_transfers_per_second{instance="a",port="busy",address="nic"}', values: 16000000000x30}
      - {series: 'pciemon_link_possible_transfers_per_second{instance="a",port="busy",address="nic"}', values: 16000000000x30}
      - {series: 'pciemon_link_info{instance="a",port="busy",address="nic",class="network"}', values: 1x30}
    alert_rule_test:
      - {alertname: PcieLinkSlowWhileBusy, eval_time: 5m, exp_alerts: []}
      - alertname: PcieLinkSlowWhileBusy
        eval_time: 29m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: busy, address: stuck, upstream: p, devices: card0, upstream_max: Gen5 x16, device_max: Gen5 x16}
            exp_annotations:
              summary: A busy PCIe link is slower than both its ends allow.
              description: The link from p (Gen5 x16) to stuck (Gen5 x16) on a, which serves card0, stays at 5 GT/s under load.
              runbook: runbook.md#pcielinkslowwhilebusy

  - name: errors rise at the root port while the drive reports none
    interval: 1m
    input_series:
      - {series: 'pciemon_link_errors_total{instance="a",port="p",address="d",end="upstream",severity="correctable"}', values: 900x20 900+4x20}
      - {series: 'pciemon_link_errors_total{instance="a",port="p",address="d",end="device",severity="correctable"}', values: 0x30 1x10}
      - {series: 'pciemon_link_errors_total{instance="a",port="p",address="d",end="device",severity="fatal"}', values: 3x40}
      - {series: 'pciemon_link_info{instance="a",port="p",address="d",upstream="p",devices="nvme2"}', values: 1x40}
    alert_rule_test:
      - {alertname: PcieLinkErrors, eval_time: 19m, exp_alerts: []}
      - alertname: PcieLinkErrors
        eval_time: 39m
        exp_alerts:
          - exp_labels: {severity: warning, errors: correctable, instance: a, port: p, address: d, end: upstream, upstream: p, devices: nvme2}
            exp_annotations:
              summary: Errors on a PCIe link are rising.
              description: The upstream end of the link from p to d on a, which serves nvme2, reported 60 correctable errors in 15 minutes.
              runbook: runbook.md#pcielinkerrors

  - name: a device vanishes, unlike one that changes driver or whose daemon stops
    interval: 1m
    input_series:
      - {series: 'pciemon_build_info{instance="a"}', values: 1x30}
      - {series: 'pciemon_device_info{instance="a",port="p",address="d",name="nvme2"}', values: 1x10 stale}
      - {series: 'pciemon_device_info{instance="a",port="q",address="e",driver="nvidia"}', values: 1x10 stale}
      - {series: 'pciemon_device_info{instance="a",port="q",address="e",driver="vfio-pci"}', values: _x11 1x20}
      - {series: 'pciemon_build_info{instance="b"}', values: 1x10 stale}
      - {series: 'pciemon_device_info{instance="b",port="p",address="d"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: PcieDeviceGone, eval_time: 10m, exp_alerts: []}
      - alertname: PcieDeviceGone
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: p, address: d, name: nvme2}
            exp_annotations:
              summary: A PCIe device has vanished.
              description: nvme2 at d on a was there within the last hour.
              runbook: runbook.md#pciedevicegone

  - name: counters are down
    interval: 1m
    input_series:
      - {series: 'pciemon_counters_up{instance="a"}', values: 0x20}
      - {series: 'pciemon_counters_up{instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: PcieCountersDown, eval_time: 5m, exp_alerts: []}
      - alertname: PcieCountersDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: PCIe traffic is not counted.
              description: pciemon on a cannot count some or all ports. Its log gives the cause and the remedy.
              runbook: runbook.md#pciecountersdown

  - name: coverage is judged against the port's planned share
    interval: 1m
    input_series:
      - {series: 'pciemon_planned_seconds_total{instance="a",port="crowded",flow="dma_read"}', values: 0+60x50}
      - {series: 'pciemon_observed_seconds_total{instance="a",port="crowded",flow="dma_read"}', values: 0+15x50}
      - {series: 'pciemon_planned_seconds_total{instance="a",port="sharing",flow="dma_read"}', values: 0+6x50}
      - {series: 'pciemon_observed_seconds_total{instance="a",port="sharing",flow="dma_read"}', values: 0+6x50}
    alert_rule_test:
      - {alertname: PcieCoverageLow, eval_time: 10m, exp_alerts: []}
      - alertname: PcieCoverageLow
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, port: crowded}
            exp_annotations:
              summary: Another program is taking a port's counters.
              description: Port crowded on a is counted for 25% of its planned time, so its figures are rougher estimates.
              runbook: runbook.md#pciecoveragelow

  - name: time that is left out for good alerts, and one stall does not
    interval: 1m
    input_series:
      - {series: 'pciemon_left_out_seconds_total{instance="a",port="spoiled",flow="dma_read"}', values: 0+60x40}
      - {series: 'pciemon_left_out_seconds_total{instance="a",port="spoiled",flow="dma_write"}', values: 0+60x40}
      - {series: 'pciemon_left_out_seconds_total{instance="a",port="stalled",flow="dma_read"}', values: 0x15 20x25}
    alert_rule_test:
      - {alertname: PcieTrafficLeftOut, eval_time: 5m, exp_alerts: []}
      - alertname: PcieTrafficLeftOut
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: spoiled}
            exp_annotations:
              summary: Some of a port's traffic is missing from its totals.
              description: For 100% of the time, the traffic of port spoiled on a was neither counted nor estimated.
              runbook: runbook.md#pcietrafficleftout
