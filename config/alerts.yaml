# Prometheus alerting rules. They need recording-rules.yaml. Each has a section in the manual's runbook.md.
groups:
  - name: pciemon-usage
    interval: 2m
    rules:
      # What "busy" means, and which ports are spares, is set in the daemon's configuration. Only CPU root ports with
      # a device have a busy time. The second condition waits until most of a day has been watched.
      - alert: PcieLinkUnderutilized
        expr: |
          (
            rate(pciemon_port_busy_seconds_total[1d]) / rate(pciemon_port_watched_seconds_total[1d]) < 0.001
            and rate(pciemon_port_watched_seconds_total[1d]) > 0.9
          )
          * on (job, instance, port) group_left (name, devices, switch) pciemon_port_info{kind="root_port", spare=""}
        for: 30m
        labels:
          severity: info
        annotations:
          summary: A populated PCIe port is hardly ever busy.
          description: >-
            {{ if $labels.switch }}The switch uplink at{{ else }}Port{{ end }} {{ $labels.port }} on
            {{ $labels.instance }}, with {{ $labels.devices }}, was busy for {{ $value | humanizePercentage }} of the
            last day.{{ if $labels.switch }} Traffic between these devices stays in the switch and is not counted,
            so they may be busy with each other.{{ end }}
          runbook: runbook.md#pcielinkunderutilized

  - name: pciemon-health
    rules:
      # Payload reaches only 76 to 96 % of line rate. The highest line rate of the window is used, because a device
      # that was seen idling at a low speed raises it for each burst.
      - alert: PcieLinkSaturated
        expr: |
          (
            port_direction:pciemon_megabytes_per_second:rate5m * 1e6
            / ignoring (direction) group_left max_over_time(pciemon_port_line_rate_bytes_per_second[5m]) > 0.7 <= 1
          )
          * on (job, instance, port) group_left (name, devices) pciemon_port_info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A PCIe link is the bottleneck of its devices.
          description: >-
            Port {{ $labels.port }} on {{ $labels.instance }}, with {{ $labels.devices }}, carries
            {{ $value | humanizePercentage }} of its line rate in direction {{ $labels.direction }}.
          runbook: runbook.md#pcielinksaturated

      - alert: PcieLinkNarrowed
        expr: |
          (pciemon_link_lanes < pciemon_link_possible_lanes)
          * on (job, instance, port, address) group_left (devices, upstream, upstream_max, device_max) pciemon_link_info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A PCIe link is narrower than both its ends allow.
          description: >-
            The link from {{ $labels.upstream }} ({{ $labels.upstream_max }}) to {{ $labels.address }}
            ({{ $labels.device_max }}) on {{ $labels.instance }}, which serves {{ $labels.devices }}, runs at
            x{{ $value }}.
          runbook: runbook.md#pcielinknarrowed

      # A GPU that shares a switch is left out: it slows its link when idle, and its port may be busy with a neighbour.
      - alert: PcieLinkSlowWhileBusy
        expr: |
          (
            (max_over_time(pciemon_link_transfers_per_second[10m]) < pciemon_link_possible_transfers_per_second) / 1e9
            and on (job, instance, port) rate(pciemon_port_busy_seconds_total[10m]) > 0.5
            and on (job, instance, port) pciemon_port_busy_threshold_bytes_per_second > 0
          )
          * on (job, instance, port, address) group_left (devices, upstream, upstream_max, device_max)
            (pciemon_link_info{carries_all="true"} or pciemon_link_info{class!="gpu"})
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A busy PCIe link is slower than both its ends allow.
          description: >-
            The link from {{ $labels.upstream }} ({{ $labels.upstream_max }}) to {{ $labels.address }}
            ({{ $labels.device_max }}) on {{ $labels.instance }}, which serves {{ $labels.devices }}, stays at
            {{ $value }} GT/s under load.
          runbook: runbook.md#pcielinkslowwhilebusy

      # A healthy link has the odd correctable error. Any other kind has lost data.
      - alert: PcieLinkErrors
        expr: |
          label_replace(
            increase(pciemon_link_errors_total{severity="correctable"}[15m]) > 10
            or increase(pciemon_link_errors_total{severity!="correctable"}[15m]) > 0,
            "errors", "$1", "severity", "(.*)"
          )
          * on (job, instance, port, address) group_left (devices, upstream) pciemon_link_info
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Errors on a PCIe link are rising.
          description: >-
            The {{ $labels.end }} end of the link from {{ $labels.upstream }} to {{ $labels.address }} on
            {{ $labels.instance }}, which serves {{ $labels.devices }}, reported {{ $value | printf "%.0f" }}
            {{ $labels.errors }} errors in 15 minutes.
          runbook: runbook.md#pcielinkerrors

      # Silent while the daemon itself is away.
      - alert: PcieDeviceGone
        expr: |
          max by (job, instance, port, address, name) (max_over_time(pciemon_device_info[1h]))
          unless on (job, instance, address) pciemon_device_info
          and on (job, instance) pciemon_build_info
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A PCIe device has vanished.
          description: >-
            {{ $labels.name }} at {{ $labels.address }} on {{ $labels.instance }} was there within the last hour.
          runbook: runbook.md#pciedevicegone

      - alert: PcieCountersDown
        expr: pciemon_counters_up == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: PCIe traffic is not counted.
          description: >-
            pciemon on {{ $labels.instance }} cannot count some or all ports. Its log gives the cause and the remedy.
          runbook: runbook.md#pciecountersdown

      - alert: PcieCoverageLow
        expr: |
          min without (flow) (
            rate(pciemon_observed_seconds_total{flow=~"dma_.*"}[10m])
            / rate(pciemon_planned_seconds_total{flow=~"dma_.*"}[10m])
          ) < 0.5
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Another program is taking a port's counters.
          description: >-
            Port {{ $labels.port }} on {{ $labels.instance }} is counted for {{ $value | humanizePercentage }} of its
            planned time, so its figures are rougher estimates.
          runbook: runbook.md#pciecoveragelow

      - alert: PcieTrafficLeftOut
        expr: max without (flow) (rate(pciemon_left_out_seconds_total{flow=~"dma_.*"}[10m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Some of a port's traffic is missing from its totals.
          description: >-
            For {{ $value | humanizePercentage }} of the time, the traffic of port {{ $labels.port }} on
            {{ $labels.instance }} was neither counted nor estimated.
          runbook: runbook.md#pcietrafficleftout
