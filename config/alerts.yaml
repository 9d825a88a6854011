# Prometheus alerting rules. They need recording-rules.yaml. Each has a section in the manual's runbook.md.
# The daemon judges what needs no history, and exports a series only for a link of which there is something to say.
groups:
  - name: pciemon-usage
    interval: 4m
    rules:
      # What "busy" means, and which cards are spares, is set in the daemon's configuration.
      - alert: PcieLinkUnderutilized
        expr: |
          max without (expected, source, trust, only_own, meant_to_be_busy, could_lose_lanes, why_unjudged) (
            pciemon_link_usage_info{meant_to_be_busy="true", uplink=""}
            and on (job, instance, address) idle_link:pciemon_busy_seconds:sum7d
          )
        for: 30m
        labels: {severity: info, component: pcie, category: usage}
        annotations:
          summary: A PCIe card is hardly ever busy.
          description: >-
            {{ $of := printf "{job=%q,instance=%q,address=%q}" $labels.job $labels.instance $labels.address -}}
            {{ $labels.card }} on {{ $labels.instance }} has been idle
            {{- with query (print "count_over_time(link:pciemon_busy_seconds:increase15m" $of "[7d]) / 4") }}
            {{- if ge (first . | value) 48.0 }} for {{ with query (print (first . | value) " / 24") }}{{ first . | value | printf "%.0f" }}{{ end }} days
            {{- else }} for {{ first . | value | printf "%.0f" }} hours{{ end }}{{ end }}
            {{- with query (print "pciemon_device_holder_info" $of) }}, and is held by
            {{- $comma := "" }}{{ range sortByLabel "holder" . }}{{ if ne .Labels.kind "more" }}{{ $comma }}{{ $comma = "," }} {{ if ne .Labels.kind "sriov" }}the {{ .Labels.kind }} {{ end }}{{ .Labels.holder }}{{ end }}{{ end }}
            {{- range . }}{{ if eq .Labels.kind "more" }} and {{ .Labels.holder }}{{ end }}{{ end }}.
            {{- else }}{{ if and (ne $labels.class "network") (query (printf "pciemon_holders_known{job=%q,instance=%q} == 1" $labels.job $labels.instance)) }}, and nobody holds it.
            {{- else }}. Its holder is not known.{{ end }}{{ end }}
            {{- with query (print "avg_over_time(link:pciemon_megabytes_per_second:mean15m" $of "[7d])") }}
            Mean: {{ first . | value | printf "%.1f" }} MB/s.{{ end }}
            {{- with query (print "max_over_time(link:pciemon_megabytes_per_second:peak15m" $of "[7d])") }}
            Peak: {{ first . | value | printf "%.1f" }} MB/s.{{ end }}
            {{- with query (print "pciemon_link_capacity_bytes_per_second" $of "/ 1e6") }}
            Capacity: {{ first . | value | printf "%.0f" }} MB/s.{{ end }}
            {{- with query (print "pciemon_link_wire_bytes_per_second" $of "/ 1e6") }}
            {{ with first . | value }}Wire speed: {{ printf "%.0f" . }} MB/s.{{ else }}It has no carrier.{{ end }}{{ end }}
          runbook: runbook.md#pcielinkunderutilized
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkunderutilized

      # An idle uplink speaks for the cards below it that have no figure, unless one of the others is busy.
      - alert: PcieLinkUnderutilized
        expr: |
          max without (expected, source, trust, only_own, meant_to_be_busy, could_lose_lanes, why_unjudged) (
            pciemon_link_usage_info{meant_to_be_busy="true", uplink="true"}
            and on (job, instance, address) idle_link:pciemon_busy_seconds:sum7d
            and on (job, instance, port) (
              pciemon_link_usage_info{source="none"} unless on (job, instance, address) idle_link:pciemon_busy_seconds:sum7d
            )
            unless on (job, instance, port) (
              last_over_time(link:pciemon_busy_seconds:increase15m[20m]) unless idle_link:pciemon_busy_seconds:sum7d
            )
          )
        for: 30m
        labels: {severity: info, component: pcie, category: usage, switch: "true"}
        annotations:
          summary: The uplink of a PCIe switch is hardly ever busy.
          description: >-
            {{ $of := printf "{job=%q,instance=%q,address=%q}" $labels.job $labels.instance $labels.address -}}
            The switch of {{ $labels.devices }} at {{ $labels.port }} on {{ $labels.instance }} has had an idle uplink
            {{- with query (print "count_over_time(link:pciemon_busy_seconds:increase15m" $of "[7d]) / 4") }}
            {{- if ge (first . | value) 48.0 }} for {{ with query (print (first . | value) " / 24") }}{{ first . | value | printf "%.0f" }}{{ end }} days
            {{- else }} for {{ first . | value | printf "%.0f" }} hours{{ end }}{{ end }}.
            {{- with query (print "avg_over_time(link:pciemon_megabytes_per_second:mean15m" $of "[7d])") }}
            Mean: {{ first . | value | printf "%.1f" }} MB/s.{{ end }}
            {{- with query (print "max_over_time(link:pciemon_megabytes_per_second:peak15m" $of "[7d])") }}
            Peak: {{ first . | value | printf "%.1f" }} MB/s.{{ end }}
            {{- with query (print "pciemon_link_capacity_bytes_per_second" $of "/ 1e6") }}
            Capacity: {{ first . | value | printf "%.0f" }} MB/s.{{ end }}
            Traffic between these devices stays in the switch and is not counted, so they may be busy with each other.
          # Holders change often, so they are never labels of an alert.
          holder: &holder >-
            {{ $place := or (and $labels.address "address") "port" -}}
            {{ $of := printf "{job=%q,instance=%q,%s=%q}" $labels.job $labels.instance $place (index $labels $place) -}}
            {{ with query (printf "group by (kind, holder) (pciemon_device_holder_info%s)" $of) }}Held by
            {{- $comma := "" }}{{ range sortByLabel "holder" . }}{{ if ne .Labels.kind "more" }}{{ $comma }}{{ $comma = "," }} {{ if ne .Labels.kind "sriov" }}the {{ .Labels.kind }} {{ end }}{{ .Labels.holder }}{{ end }}{{ end }}
            {{- range . }}{{ if eq .Labels.kind "more" }} and {{ .Labels.holder }}{{ end }}{{ end }}.{{ end }}
          runbook: runbook.md#pcielinkunderutilized
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkunderutilized

      # The peak of nearly seven days would not have saturated a quarter of the lanes. A network card that uses its cables,
      # an idle card and a starved GPU are not meant.
      - alert: PcieLinkOversized
        expr: |
          max without (expected, source, trust, only_own, meant_to_be_busy, could_lose_lanes, why_unjudged) (
            pciemon_link_usage_info{could_lose_lanes="true"}
            and on (job, instance, address) (
              last_over_time(link:pciemon_megabytes_per_second:peak7d[20m]) * 1e6 < (
                (pciemon_link_wire_bytes_per_second > 0) / 4 < pciemon_link_capacity_bytes_per_second / 4 * 0.7
                or pciemon_link_capacity_bytes_per_second / 4 * 0.7
              )
              unless idle_link:pciemon_busy_seconds:sum7d
            )
            unless on (job, instance, address) present_over_time(ALERTS{alertname="PcieDeviceBehindPeers", alertstate="firing"}[1d])
          )
        for: 30m
        labels: {severity: info, component: pcie, category: usage}
        annotations:
          summary: A PCIe link has four times the lanes that its traffic needs.
          description: >-
            {{ $of := printf "{job=%q,instance=%q,address=%q}" $labels.job $labels.instance $labels.address -}}
            The link of {{ $labels.card }} on {{ $labels.instance }} is {{ $labels.mode }}
            {{- with query (print "max_over_time(link:pciemon_megabytes_per_second:peak15m" $of "[7d]) / 1e3") }}, never
            above {{ first . | value | printf "%.1f" }} GB/s in a week{{ end }}: a quarter of its lanes would do.
          holder: *holder
          runbook: runbook.md#pcielinkoversized
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkoversized

      # Only devices that are at work are compared, so that an unused GPU is neither behind nor a peer.
      - alert: PcieDeviceBehindPeers
        expr: |
          (
            device:pciemon_fed_megabytes_per_second:rate5m > 50
            unless on (job, instance, port) pciemon_link_info{trust="doubted"}
          )
          < ignoring (port, address, name, slot, serial) group_left () 0.2 * (
            quantile without (port, address, name, slot, serial) (0.75, device:pciemon_fed_megabytes_per_second:rate5m > 50) > 1000
          )
        for: 30m
        labels: {severity: info, component: pcie, category: usage}
        annotations:
          summary: A device is fed far less than others of its model on the same host.
          description: >-
            {{ $peers := printf "device:pciemon_fed_megabytes_per_second:rate5m{job=%q,instance=%q,vendor_id=%q,device_id=%q}"
            $labels.job $labels.instance $labels.vendor_id $labels.device_id -}}
            {{ $labels.name }}{{ if not (match "^slot " $labels.name) }}{{ with $labels.slot }} in slot {{ . }}{{ end }}{{ end }}
            ({{ $labels.address }}) on {{ $labels.instance }} is fed {{ $value | printf "%.0f" }} MB/s{{ with query (print "max(" $peers ")") }}, while others of its model
            get up to {{ first . | value | printf "%.0f" }} MB/s{{ end }}.
          holder: *holder
          runbook: runbook.md#pciedevicebehindpeers
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciedevicebehindpeers

      - alert: PciePeerTrafficThroughCpu
        expr: |
          sum without (flow) (
            rate(pciemon_peer_write_bytes_total[10m]) or label_replace(rate(pciemon_peer_read_bytes_total[10m]), "flow", "read", "", "")
          ) / 1e6 > 1000
          and on (job, instance, port) pciemon_port_info{class="gpu", switch="true"}
        for: 30m
        labels: {severity: info, component: pcie, category: usage}
        annotations:
          summary: Peer traffic leaves a GPU's switch, and goes through the CPU.
          description: >-
            The devices at port {{ $labels.port }} on {{ $labels.instance }} exchange {{ $value | printf "%.0f" }} MB/s with
            other devices through the CPU. 'pciemon record' and 'pciemon report' there name the other end.
          holder: *holder
          runbook: runbook.md#pciepeertrafficthroughcpu
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciepeertrafficthroughcpu

  - name: pciemon-health
    rules:
      # It was above 70 % in four of five scrapes. Reads that complete in 64-byte pieces reach only 76 % of the line rate.
      - alert: PcieLinkSaturated
        expr: |
          avg_over_time(pciemon_link_saturated_ratio{avoidable="true"}[5m])
          and count_over_time(pciemon_link_saturated_ratio{avoidable="true"}[5m])
          > on (job, instance) group_left () 0.8 * max by (job, instance) (count_over_time(pciemon_build_info[5m]))
        for: 15m
        labels: {severity: warning, component: pcie, category: saturation}
        annotations:
          summary: A PCIe link is the bottleneck of its devices.
          description: >-
            The link of {{ $labels.devices }}{{ if not (match "slot " $labels.devices) }}{{ with $labels.slot }} in slot {{ . }}{{ end }}{{ end }}
            ({{ $labels.address }}) on {{ $labels.instance }} carries {{ $value | humanizePercentage }} of its line rate in direction {{ $labels.direction }}.
          holder: *holder
          runbook: runbook.md#pcielinksaturated
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinksaturated

      - alert: PcieLinkSaturated
        expr: |
          avg_over_time(pciemon_link_saturated_ratio{avoidable=""}[5m])
          and count_over_time(pciemon_link_saturated_ratio{avoidable=""}[5m])
          > on (job, instance) group_left () 0.8 * max by (job, instance) (count_over_time(pciemon_build_info[5m]))
        for: 15m
        labels: {severity: info, component: pcie, category: saturation}
        annotations:
          summary: A device fills its healthy PCIe link.
          description: >-
            The link of {{ $labels.devices }}{{ if not (match "slot " $labels.devices) }}{{ with $labels.slot }} in slot {{ . }}{{ end }}{{ end }}
            ({{ $labels.address }}) on {{ $labels.instance }} carries {{ $value | humanizePercentage }} of its line rate in direction {{ $labels.direction }}.
          holder: *holder
          runbook: runbook.md#pcielinksaturated
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinksaturated

      - alert: PcieLinkDown
        expr: pciemon_link_condition_info{kind=~"down|unresponsive"}
        for: 1m
        labels: {severity: critical, component: pcie, category: fault}
        annotations:
          summary: A PCIe device has fallen off the bus.
          description: >-
            {{ $labels.card }} on {{ $labels.instance }} {{ if eq $labels.kind "down" }}has lost its link{{ else }}no longer answers{{ end }}.
          holder: *holder
          runbook: runbook.md#pcielinkdown
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkdown

      # The wait covers a module that loads late, and a driver's upgrade.
      - alert: PcieDeviceAbandoned
        expr: pciemon_link_condition_info{kind="abandoned"}
        for: 10m
        labels: {severity: critical, component: pcie, category: fault}
        annotations:
          summary: A PCIe device is still on the bus, and no longer works.
          description: >-
            {{ $labels.card }} on {{ $labels.instance }}: {{ $labels.problem }}. If that is meant, run 'pciemon accept' there.
          holder: *holder
          runbook: runbook.md#pciedeviceabandoned
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciedeviceabandoned

      - alert: PcieLinkNarrowed
        expr: pciemon_link_condition_info{kind="narrowed"}
        for: 15m
        labels: {severity: warning, component: pcie, category: fault}
        annotations:
          summary: A PCIe link is narrower than it should be.
          description: >-
            {{ $labels.card }} on {{ $labels.instance }}: {{ $labels.problem }}. The card supports {{ $labels.device_max }}, and
            its port {{ $labels.upstream }} supports {{ $labels.upstream_max }}.
          holder: *holder
          runbook: runbook.md#pcielinknarrowed
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinknarrowed

      # It has not been seen at full speed, and is no resting GPU's for half of the time: by the daemon's word, by its port's busy
      # time, or by dcgm-exporter's figure. A link that merely rests between bursts is neither.
      - alert: PcieLinkSlowWhileBusy
        expr: |
          pciemon_link_condition_info{kind="slowed"}
          and on (job, instance, address) (
            max by (job, instance, address) (count_over_time(pciemon_link_condition_info{kind="slow"}[10m]))
            > 0.5 * max by (job, instance, address) (count_over_time(pciemon_link_condition_info{kind="slowed"}[10m]))
            or
            pciemon_link_condition_info{kind="slowed", carries_all="true"}
            and on (job, instance, port) rate(pciemon_port_busy_seconds_total[10m]) > 0.5
            or
            device_direction:pciemon_megabytes_per_second:rate5m{source="dcgm"} * 1e6
            >= ignoring (direction, source) group_left () (pciemon_link_busy_threshold_bytes_per_second > 0)
          )
        for: 20m
        labels: {severity: warning, component: pcie, category: fault}
        annotations:
          summary: A PCIe link is slower than both its ends allow.
          description: >-
            {{ $of := printf "{job=%q,instance=%q,address=%q}" $labels.job $labels.instance $labels.address -}}
            The link of {{ $labels.card }} on {{ $labels.instance }} stays
            {{ with query (print "pciemon_link_transfers_per_second" $of "/ 1e9") }}at {{ first . | value }} GT/s{{ else }}slow{{ end }},
            and is not resting. The card supports {{ $labels.device_max }}, and its port {{ $labels.upstream }} supports
            {{ $labels.upstream_max }}.
          holder: *holder
          runbook: runbook.md#pcielinkslowwhilebusy
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkslowwhilebusy

      - alert: PcieLinkErrors
        expr: pciemon_link_condition_info{kind="errors"}
        for: 2m
        labels: {severity: warning, component: pcie, category: fault}
        annotations:
          summary: Errors on a PCIe link are rising.
          description: >-
            {{ $of := printf "{job=%q,instance=%q,address=%q,end=%q,severity=%q}" $labels.job $labels.instance $labels.address
            $labels.end $labels.errors -}}
            The {{ $labels.end }} end of the link of {{ $labels.card }} on {{ $labels.instance }} reported
            {{ with query (print "pciemon_link_errors_total" $of "- min_over_time(pciemon_link_errors_total" $of "[15m])") -}}
            {{ first . | value | printf "%.0f" }} {{ end }}{{ $labels.errors }} errors in 15 minutes.
          holder: *holder
          runbook: runbook.md#pcielinkerrors
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pcielinkerrors

      # It names no holder, since its address may now be another card's.
      - alert: PcieDeviceGone
        expr: pciemon_device_missing_info
        for: 1m
        labels: {severity: warning, component: pcie, category: fault}
        annotations:
          summary: A PCIe device has vanished.
          description: >-
            {{ $labels.card }} on {{ $labels.instance }}: {{ $labels.problem }}. If it was removed on purpose, run
            'pciemon accept' there.
          runbook: runbook.md#pciedevicegone
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciedevicegone

      - alert: PcieDeviceListDamaged
        expr: pciemon_device_list_damaged == 1
        for: 15m
        labels: {severity: warning, component: pcie, category: monitoring}
        annotations:
          summary: Missing PCIe devices cannot be noticed.
          description: >-
            pciemon on {{ $labels.instance }} cannot read its list of devices, so one that has vanished may go unnoticed.
            'pciemon doctor' there gives the cause.
          runbook: runbook.md#pciedevicelistdamaged
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciedevicelistdamaged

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

      # Daemons from 0.3.0 on have a revision.
      - alert: PcieDaemonTooOld
        expr: pciemon_build_info{revision=""}
        for: 15m
        labels: {severity: warning, component: pcie, category: monitoring}
        annotations:
          summary: pciemon is older than its alert rules.
          description: >-
            {{ $labels.instance }} runs pciemon {{ $labels.version }}, and these rules need 0.3.0 or later. Until it is
            upgraded, they can miss its faults.
          runbook: runbook.md#pciedaemontooold
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciedaemontooold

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
          unless on (job, instance) pciemon_host_info{counters=~"unsupported|virtual|off"}
        for: 15m
        labels: {severity: warning, component: pcie, category: monitoring}
        annotations:
          summary: PCIe traffic is not counted.
          description: >-
            pciemon on {{ $labels.instance }} cannot count some or all ports. Its log gives the cause and the remedy.
          runbook: runbook.md#pciecountersdown
          runbook_url: file:///usr/share/doc/pciemon/docs/runbook.md#pciecountersdown

  # These wait for at least ten minutes anyway.
  - name: pciemon-counting
    interval: 4m
    rules:
      # The info series is joined through topk(1, ...), so that a duplicate on one host cannot fail the rule for all.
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
