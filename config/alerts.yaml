# Prometheus alerting rules. They need recording-rules.yaml. Each has a section in the manual's runbook.md.
# An info series is joined through topk(1, ...), so that a duplicate on one host cannot fail a rule for all of them.
groups:
  - name: pciemon-usage
    interval: 2m
    rules:
      # What "busy" means, and which ports are spares, is set in the daemon's configuration. Only CPU root ports with a
      # device have a busy time. A switch's uplink is left to the next rule if a card below it is busy by its own figure,
      # or if every card has a figure.
      - alert: PcieLinkUnderutilized
        expr: |
          (
            port:pciemon_busy:ratio1d < 0.001
            unless on (job, instance, port) pciemon_link_fault{kind=~"down|unresponsive"}
            unless on (job, instance, port) (
              link:pciemon_megabytes_per_second:peak1d unless idle_link:pciemon_megabytes_per_second:peak1d
            )
            unless on (job, instance, port) (
              link:pciemon_megabytes_per_second:peak1d
              unless on (job, instance, port) (
                pciemon_link_info{shares_port="true"}
                unless on (job, instance, address) link:pciemon_megabytes_per_second:peak1d
              )
            )
          )
          * on (job, instance, port) group_left (name, devices, switch, class, slot)
            topk by (job, instance, port) (1, pciemon_port_info{kind="root_port", spare=""})
        for: 30m
        labels: {severity: info, component: pcie, category: usage}
        annotations:
          summary: A populated PCIe port is hardly ever busy.
          description: >-
            {{ $of := printf "{job=%q,instance=%q,port=%q}" $labels.job $labels.instance $labels.port -}}
            {{ if $labels.switch }}The switch uplink at{{ else }}Port{{ end }} {{ $labels.port }} on {{ $labels.instance }},
            with {{ $labels.devices }}{{ with $labels.class }} ({{ . }}){{ end }}{{ with $labels.slot }} in slot {{ . }}{{ end }},
            was busy for {{ $value | humanizePercentage }} of the last day.
            {{- with query (print "port:pciemon_megabytes_per_second:mean1d" $of) }}
            Mean: {{ first . | value | printf "%.1f" }} MB/s.{{ end }}
            {{- with query (print "port:pciemon_megabytes_per_second:peak1d" $of) }}
            Peak: {{ first . | value | printf "%.1f" }} MB/s.{{ end }}
            {{- with query (print "pciemon_port_capacity_bytes_per_second" $of "/ 1e6") }}
            Capacity: {{ first . | value | printf "%.0f" }} MB/s.{{ end }}
            {{- if eq $labels.class "network" }}{{ with query (print "pciemon_port_wire_bytes_per_second" $of "/ 1e6") }}
            {{ with first . | value }}Wire speed: {{ printf "%.0f" . }} MB/s.{{ else }}It has no carrier.{{ end }}{{ end }}{{ end }}
            {{- if $labels.switch }} Traffic between these devices stays in the switch and is not counted, so they may be
            busy with each other.{{ end }}
          runbook: runbook.md#pcielinkunderutilized
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkunderutilized

      - alert: PcieLinkUnderutilized
        expr: |
          (
            idle_link:pciemon_megabytes_per_second:peak1d
            unless on (job, instance, address) pciemon_link_fault{kind=~"down|unresponsive"}
          )
          * on (job, instance, port, address) group_left (devices, class, slot)
            topk by (job, instance, port, address) (1, pciemon_link_info)
        for: 30m
        labels: {severity: info, component: pcie, category: usage, switch: "true"}
        annotations:
          summary: A card behind a PCIe switch is idle.
          description: >-
            {{ $of := printf "{job=%q,instance=%q,address=%q}" $labels.job $labels.instance $labels.address -}}
            {{ $labels.devices }} ({{ $labels.class }}){{ with $labels.slot }} in slot {{ . }}{{ end }} at {{ $labels.address }} on
            {{ $labels.instance }} was never busy for five minutes of the last day, by its own count.
            {{- with query (print "link:pciemon_megabytes_per_second:mean1d" $of) }}
            Mean: {{ first . | value | printf "%.1f" }} MB/s.{{ end }}
            {{- with query (print "link:pciemon_megabytes_per_second:peak1d" $of) }}
            Peak: {{ first . | value | printf "%.1f" }} MB/s.{{ end }}
            {{- with query (print "pciemon_link_capacity_bytes_per_second" $of "/ 1e6") }}
            Capacity: {{ first . | value | printf "%.0f" }} MB/s.{{ end }}
            {{- if eq $labels.class "network" }}{{ with query (print "pciemon_link_wire_bytes_per_second" $of "/ 1e6") }}
            {{ with first . | value }}Wire speed: {{ printf "%.0f" . }} MB/s.{{ else }}It has no carrier.{{ end }}{{ end }}{{ end }}
          runbook: runbook.md#pcielinkunderutilized
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkunderutilized

      # The peak would not have saturated a quarter of the lanes. A network card that uses its cables, an idle port,
      # a degraded link and a part of the board are not meant.
      - alert: PcieLinkOversized
        expr: |
          (
            pciemon_port_lanes / 4 >= 1
            and port:pciemon_megabytes_per_second:peak7d * 1e6 < pciemon_port_capacity_bytes_per_second / 4 * 0.7
            and pciemon_port_busy_threshold_bytes_per_second > 0
            unless port:pciemon_megabytes_per_second:peak7d * 1e6 > (pciemon_port_wire_bytes_per_second > 0) / 4
            unless port:pciemon_megabytes_per_second:peak7d * 1e6 < pciemon_port_busy_threshold_bytes_per_second
            unless on (job, instance, port) pciemon_link_fault
            unless on (job, instance, port) pciemon_link_info{onboard="true", slowest="true"}
          )
          * on (job, instance, port) group_left (name, devices, class, slot, mode)
            topk by (job, instance, port) (1, pciemon_port_info{kind="root_port", spare=""})
        for: 30m
        labels: {severity: info, component: pcie, category: usage}
        annotations:
          summary: A PCIe port has four times the lanes that its traffic needs.
          description: >-
            {{ $of := printf "{job=%q,instance=%q,port=%q}" $labels.job $labels.instance $labels.port -}}
            Port {{ $labels.port }} on {{ $labels.instance }}, with {{ $labels.devices }}{{ with $labels.slot }} in slot {{ . }}{{ end }},
            is {{ $labels.mode }},{{ with query (print "port:pciemon_megabytes_per_second:peak7d" $of "/ 1e3") }} never
            above {{ first . | value | printf "%.1f" }} GB/s in a week{{ end }}: x{{ $value }} would do.
          runbook: runbook.md#pcielinkoversized
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkoversized

      # Only devices that are at work are compared, so that an unused GPU is neither behind nor a peer.
      - alert: PcieDeviceBehindPeers
        expr: |
          (device:pciemon_fed_megabytes_per_second:rate5m > 50)
          < ignoring (port, address, name, slot) group_left () 0.2 * (
            quantile without (port, address, name, slot) (0.75, device:pciemon_fed_megabytes_per_second:rate5m > 50) > 1000
          )
        for: 30m
        labels: {severity: info, component: pcie, category: usage}
        annotations:
          summary: A device is fed far less than others of its model on the same host.
          description: >-
            {{ $peers := printf "device:pciemon_fed_megabytes_per_second:rate5m{job=%q,instance=%q,vendor_id=%q,device_id=%q}"
            $labels.job $labels.instance $labels.vendor_id $labels.device_id -}}
            {{ $labels.name }}{{ with $labels.slot }} in slot {{ . }}{{ end }} at {{ $labels.address }} on {{ $labels.instance }}
            is fed {{ $value | printf "%.0f" }} MB/s{{ with query (print "max(" $peers ")") }}, while others of its model
            get up to {{ first . | value | printf "%.0f" }} MB/s{{ end }}.
          runbook: runbook.md#pciedevicebehindpeers
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciedevicebehindpeers

  - name: pciemon-health
    rules:
      # Reads that complete in 64-byte pieces reach only 76 % of the line rate. It is a warning where the link is
      # degraded, or where several cards compete for it. One card that fills a healthy link is merely working hard.
      - alert: PcieLinkSaturated
        expr: |
          (
            port_direction:pciemon_line_rate:ratio5m > 0.7 <= 1
            unless on (job, instance, port) (
              max_over_time(pciemon_port_line_rate_bytes_per_second[5m]) >= pciemon_port_capacity_bytes_per_second
              unless on (job, instance, port) (pciemon_link_fault or pciemon_port_info{switch="true"})
            )
          )
          * on (job, instance, port) group_left (name, devices, class, slot)
            topk by (job, instance, port) (1, pciemon_port_info)
        for: 15m
        labels: {severity: warning, component: pcie, category: saturation}
        annotations:
          summary: A PCIe link is the bottleneck of its devices.
          description: >-
            Port {{ $labels.port }} on {{ $labels.instance }}, with {{ $labels.devices }}{{ with $labels.slot }} in slot {{ . }}{{ end }},
            carries {{ $value | humanizePercentage }} of its line rate in direction {{ $labels.direction }}.
          runbook: runbook.md#pcielinksaturated
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinksaturated

      - alert: PcieLinkSaturated
        expr: |
          (
            port_direction:pciemon_line_rate:ratio5m > 0.7 <= 1
            and on (job, instance, port) (
              max_over_time(pciemon_port_line_rate_bytes_per_second[5m]) >= pciemon_port_capacity_bytes_per_second
              unless on (job, instance, port) (pciemon_link_fault or pciemon_port_info{switch="true"})
            )
          )
          * on (job, instance, port) group_left (name, devices, class, slot)
            topk by (job, instance, port) (1, pciemon_port_info)
        for: 15m
        labels: {severity: info, component: pcie, category: saturation}
        annotations:
          summary: A device fills its healthy PCIe link.
          description: >-
            Port {{ $labels.port }} on {{ $labels.instance }}, with {{ $labels.devices }}{{ with $labels.slot }} in slot {{ . }}{{ end }},
            carries {{ $value | humanizePercentage }} of its line rate in direction {{ $labels.direction }}.
          runbook: runbook.md#pcielinksaturated
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinksaturated

      - alert: PcieLinkDown
        expr: |
          pciemon_link_fault{kind=~"down|unresponsive"}
          * on (job, instance, port, address) group_left (devices, class, slot, upstream)
            topk by (job, instance, port, address) (1, pciemon_link_info)
        for: 1m
        labels: {severity: critical, component: pcie, category: fault}
        annotations:
          summary: A PCIe device has fallen off the bus.
          description: >-
            {{ $labels.devices }}{{ with $labels.slot }} in slot {{ . }}{{ end }} at {{ $labels.address }} on {{ $labels.instance }}
            {{ if eq $labels.kind "down" }}has lost its link{{ else }}no longer answers{{ end }}.
          runbook: runbook.md#pcielinkdown
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkdown

      # The second half serves older daemons, which do not say what a link should be.
      - alert: PcieLinkNarrowed
        expr: |
          (
            pciemon_link_lanes and on (job, instance, address) pciemon_link_fault{kind="narrowed"}
            or
            pciemon_link_lanes < pciemon_link_possible_lanes and on (job, instance, address) pciemon_link_info{expected=""}
          )
          * on (job, instance, port, address) group_left (devices, class, slot, upstream, upstream_max, device_max, expected)
            topk by (job, instance, port, address) (1, pciemon_link_info)
        for: 15m
        labels: {severity: warning, component: pcie, category: fault}
        annotations:
          summary: A PCIe link is narrower than it should be.
          description: >-
            The link from {{ $labels.upstream }} ({{ $labels.upstream_max }}) to {{ $labels.address }}
            ({{ $labels.device_max }}) on {{ $labels.instance }}, which serves
            {{ $labels.devices }}{{ with $labels.slot }} in slot {{ . }}{{ end }},
            runs at x{{ $value }}{{ with $labels.expected }}, and should run at {{ . }}{{ end }}.
          runbook: runbook.md#pcielinknarrowed
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinknarrowed

      # A GPU that shares a switch slows its link when idle, and its port may be busy with a neighbour. So only its own
      # figure says that it is under load.
      - alert: PcieLinkSlowWhileBusy
        expr: |
          (
            (max_over_time(pciemon_link_transfers_per_second[10m]) < pciemon_link_possible_transfers_per_second) / 1e9
            and on (job, instance, address) (
              (pciemon_link_info{carries_all="true"} or pciemon_link_info{class!~"gpu|accelerator|management|memory"})
              and on (job, instance, port) rate(pciemon_port_busy_seconds_total[10m]) > 0.5
              and on (job, instance, port) pciemon_port_busy_threshold_bytes_per_second > 0
              or
              link_direction:pciemon_megabytes_per_second:rate5m * 1e6
              >= ignoring (direction) group_left () (pciemon_link_busy_threshold_bytes_per_second > 0)
            )
          )
          * on (job, instance, port, address) group_left (devices, class, slot, upstream, upstream_max, device_max)
            topk by (job, instance, port, address) (1, pciemon_link_info)
        for: 10m
        labels: {severity: warning, component: pcie, category: fault}
        annotations:
          summary: A busy PCIe link is slower than both its ends allow.
          description: >-
            The link from {{ $labels.upstream }} ({{ $labels.upstream_max }}) to {{ $labels.address }}
            ({{ $labels.device_max }}) on {{ $labels.instance }}, which serves
            {{ $labels.devices }}{{ with $labels.slot }} in slot {{ . }}{{ end }},
            stays at {{ $value }} GT/s under load.
          runbook: runbook.md#pcielinkslowwhilebusy
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkslowwhilebusy

      # A healthy link has the odd correctable error. Any other kind has lost data. A count can fall without having
      # restarted, when a card loses a function while the daemon is away, and increase() would take the rest for new.
      - alert: PcieLinkErrors
        expr: |
          label_replace(
            pciemon_link_errors_total{severity="correctable"}
            - min_over_time(pciemon_link_errors_total{severity="correctable"}[15m]) > 10
            or
            pciemon_link_errors_total{severity!="correctable"}
            - min_over_time(pciemon_link_errors_total{severity!="correctable"}[15m]) > 0,
            "errors", "$1", "severity", "(.*)"
          )
          * on (job, instance, port, address) group_left (devices, class, slot, upstream)
            topk by (job, instance, port, address) (1, pciemon_link_info)
        for: 2m
        labels: {severity: warning, component: pcie, category: fault}
        annotations:
          summary: Errors on a PCIe link are rising.
          description: >-
            The {{ $labels.end }} end of the link from {{ $labels.upstream }} to {{ $labels.address }} on
            {{ $labels.instance }}, which serves {{ $labels.devices }}{{ with $labels.slot }} in slot {{ . }}{{ end }}, reported
            {{ $value | printf "%.0f" }} {{ $labels.errors }} errors in 15 minutes.
          runbook: runbook.md#pcielinkerrors
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkerrors

      # The second half serves older daemons, which remember no devices. It is silent while the daemon itself is away.
      - alert: PcieDeviceGone
        expr: |
          pciemon_device_missing_info
          or on (job, instance, address) (
            max by (job, instance, port, address, name) (max_over_time(pciemon_device_info{link=""}[1h]))
            unless on (job, instance, address) pciemon_device_info
            and on (job, instance) (pciemon_build_info unless on (job, instance) pciemon_host_info)
          )
        for: 1m
        labels: {severity: warning, component: pcie, category: fault}
        annotations:
          summary: A PCIe device has vanished.
          description: >-
            {{ $labels.name }}{{ with $labels.slot }} in slot {{ . }}{{ end }} at {{ $labels.address }} on {{ $labels.instance }}
            has vanished. If it was removed on purpose, run 'pciemon accept' there.
          runbook: runbook.md#pciedevicegone
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciedevicegone

      # A host that writes a textfile has no target of its own, so this goes by what each target has had in the last day.
      - alert: PcieDaemonDown
        expr: |
          (
            present_over_time(instance:pciemon_seen:present15m[1d]) and on (job, instance) up
            or on (job, instance) up{job=~".*pciemon.*"} == 0
          )
          unless on (job, instance) pciemon_build_info
        for: 10m
        labels: {severity: warning, component: pcie, category: monitoring}
        annotations:
          summary: pciemon does not answer.
          description: >-
            No metrics come from pciemon on {{ $labels.instance }}, so none of its links is watched.
          runbook: runbook.md#pciedaemondown
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciedaemondown

      - alert: PcieTextfileStale
        expr: time() - pciemon_textfile_timestamp_seconds > 300
        for: 5m
        labels: {severity: warning, component: pcie, category: monitoring}
        annotations:
          summary: pciemon's textfile is no longer refreshed.
          description: >-
            node_exporter on {{ $labels.instance }} serves PCIe figures that are {{ $value | humanizeDuration }} old.
          runbook: runbook.md#pcietextfilestale
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcietextfilestale

      - alert: PcieCountersDown
        expr: |
          pciemon_counters_up == 0
          unless on (job, instance) pciemon_host_info{counters=~"unsupported|virtual"}
        for: 15m
        labels: {severity: warning, component: pcie, category: monitoring}
        annotations:
          summary: PCIe traffic is not counted.
          description: >-
            pciemon on {{ $labels.instance }} cannot count some or all ports. Its log gives the cause and the remedy.
          runbook: runbook.md#pciecountersdown
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciecountersdown

      - alert: PcieMappingContradicted
        expr: |
          (pciemon_port_confirmed == 0)
          * on (job, instance, port) group_left (name, devices)
            topk by (job, instance, port) (1, pciemon_port_info)
        for: 15m
        labels: {severity: warning, component: pcie, category: monitoring}
        annotations:
          summary: A port's figures probably belong to another port.
          description: >-
            On {{ $labels.instance }}, the {{ $labels.by }} shows that port {{ $labels.port }}, with {{ $labels.devices }},
            is not where it is counted. The log gives the setting that corrects it.
          runbook: runbook.md#pciemappingcontradicted
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciemappingcontradicted

      # A stack that is counted as a whole by choice has a mapping, and is not meant.
      - alert: PcieTrafficUnattributed
        expr: |
          sum without (port, socket, stack, part, direction) (
            port_direction:pciemon_megabytes_per_second:rate5m
            and on (job, instance, port) pciemon_port_info{kind="unattributed", mapping="unknown"}
          ) > 50
          > 0.1 * sum without (port, socket, stack, part, direction) (port_direction:pciemon_megabytes_per_second:rate5m)
        for: 15m
        labels: {severity: warning, component: pcie, category: monitoring}
        annotations:
          summary: Much of a host's PCIe traffic belongs to no port.
          description: >-
            On {{ $labels.instance }}, {{ $value | printf "%.0f" }} MB/s are counted where no port is known to be.
            Run 'pciemon doctor' there.
          runbook: runbook.md#pcietrafficunattributed
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcietrafficunattributed

      - alert: PcieCoverageLow
        expr: |
          min without (flow) (
            rate(pciemon_observed_seconds_total{flow=~"dma_.*"}[10m])
            / rate(pciemon_planned_seconds_total{flow=~"dma_.*"}[10m])
          ) < 0.5
        for: 30m
        labels: {severity: info, component: pcie, category: monitoring}
        annotations:
          summary: Another program is taking a port's counters.
          description: >-
            Port {{ $labels.port }} on {{ $labels.instance }} is counted for {{ $value | humanizePercentage }} of its
            planned time, so its figures are rougher estimates.
          runbook: runbook.md#pciecoveragelow
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciecoveragelow

      - alert: PcieTrafficLeftOut
        expr: max without (flow) (rate(pciemon_left_out_seconds_total{flow=~"dma_.*"}[10m])) > 0.05
        for: 10m
        labels: {severity: warning, component: pcie, category: monitoring}
        annotations:
          summary: Some of a port's traffic is missing from its totals.
          description: >-
            For {{ $value | humanizePercentage }} of the time, the traffic of port {{ $labels.port }} on
            {{ $labels.instance }} was neither counted nor estimated.
          runbook: runbook.md#pcietrafficleftout
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcietrafficleftout
