# Prometheus recording rules. The alerts and the dashboards need them.
# to_device: DMA reads (a disk write, a NIC transmit, an upload to a GPU), MMIO writes, and peer traffic.
# from_device: DMA writes (a disk read, a NIC receive, a download from a GPU), and peer traffic from the device.
# One MB is 10^6 bytes. A rule costs as much as the series that it reads, so none reads a metric twice if it can help it.
groups:
  - name: pciemon-records
    interval: 2m
    rules:
      # The label keeps the flows apart until they are added. One without a series, such as an unused peer flow, adds 0.
      - record: port_direction:pciemon_megabytes_per_second:rate5m
        labels:
          direction: to_device
        expr: |
          sum without (flow) (
            rate(pciemon_dma_read_bytes_total[5m])
            or label_replace(rate(pciemon_mmio_write_bytes_total[5m]), "flow", "mmio", "", "")
            or label_replace(rate(pciemon_peer_read_bytes_total[5m]), "flow", "peer", "", "")
            or label_replace(rate(pciemon_written_by_peer_bytes_total[5m]), "flow", "by_peer", "", "")
          ) / 1e6

      - record: port_direction:pciemon_megabytes_per_second:rate5m
        labels:
          direction: from_device
        expr: |
          sum without (flow) (
            rate(pciemon_dma_write_bytes_total[5m])
            or label_replace(rate(pciemon_peer_write_bytes_total[5m]), "flow", "peer", "", "")
            or label_replace(rate(pciemon_read_by_peer_bytes_total[5m]), "flow", "by_peer", "", "")
          ) / 1e6

      # dcgm-exporter's figure of each GPU, under pciemon's labels. A host is known by the name in either exporter's
      # instance label. In Kubernetes that is a pod's address, and dcgm-exporter has the node in Hostname or hostname.
      - record: gpu:pciemon_device:info
        expr: |
          max without (name, class, vendor, product, vendor_id, device_id, driver, slot, numa_node, segment, bus, device, function, link, model, serial) (
            label_replace(pciemon_device_info{class="gpu"}, "exporter_host", "$1", "instance", "(.*?)(:[0-9]+)?")
          )

      - record: gpu_direction:pciemon_dcgm_bytes_per_second:mean5m
        expr: |
          max by (instance, Hostname, hostname, pci_bus_id, direction) (
            label_replace(avg_over_time(DCGM_FI_PROF_PCIE_RX_BYTES[5m]), "direction", "to_device", "", "")
            or label_replace(avg_over_time(DCGM_FI_PROF_PCIE_TX_BYTES[5m]), "direction", "from_device", "", "")
          )

      - record: device_direction:pciemon_megabytes_per_second:rate5m
        labels:
          source: dcgm
        expr: |
          max without (exporter_host, pci_bus_id) (
            (
              label_replace(gpu:pciemon_device:info, "direction", "to_device", "", "")
              or label_replace(gpu:pciemon_device:info, "direction", "from_device", "", "")
            )
            * on (exporter_host, pci_bus_id, direction) group_left ()
            max by (exporter_host, pci_bus_id, direction) (
              label_replace(gpu_direction:pciemon_dcgm_bytes_per_second:mean5m, "exporter_host", "$1", "instance", "(.*?)(:[0-9]+)?")
              or label_replace(gpu_direction:pciemon_dcgm_bytes_per_second:mean5m{Hostname!=""}, "exporter_host", "$1", "Hostname", "(.*)")
              or label_replace(gpu_direction:pciemon_dcgm_bytes_per_second:mean5m{hostname!=""}, "exporter_host", "$1", "hostname", "(.*)")
            )
          ) / 1e6
          unless on (job, instance, address) pciemon_device_bytes_total{source="nvml"}

      # What each GPU or accelerator is fed: the figure of its link, or else dcgm-exporter's.
      - record: device:pciemon_fed_megabytes_per_second:rate5m
        expr: |
          max without (direction, source, link, vendor, driver, numa_node, pci_bus_id, segment, bus, device, function, model) (
            label_replace(
              rate(pciemon_link_bytes_total{direction="to_device"}[5m]) / 1e6
              or on (job, instance, address)
              device_direction:pciemon_megabytes_per_second:rate5m{direction="to_device", source="dcgm"},
              "link", "$1", "address", "(.*)"
            )
            * on (job, instance, port, link) group_right () pciemon_device_info{class=~"gpu|accelerator"}
          )

  # For queries and dashboards. Four minutes apart, an instant query always finds a sample.
  - name: pciemon-rates
    interval: 4m
    rules:
# The devices' own figures. They are not part of any port's.
      - record: device_direction:pciemon_megabytes_per_second:rate5m
        expr: rate(pciemon_device_bytes_total[5m]) / 1e6

  # One sample every 15 minutes. Windows of a day or a week read these, and never the scraped series.
  # Rates are of the busier direction. A peak lasts a second or less, and one from dcgm-exporter five minutes.
  - name: pciemon-history
    interval: 15m
    rules:
      - record: link:pciemon_megabytes_per_second:mean15m
        expr: |
          max without (direction, source) (
            rate(pciemon_link_bytes_total[15m]) / 1e6
            or on (job, instance, address)
            avg_over_time(device_direction:pciemon_megabytes_per_second:rate5m{source="dcgm"}[15m])
          )
      - record: link:pciemon_megabytes_per_second:peak15m
        expr: |
          max_over_time(pciemon_link_peak_bytes_per_second[16m]) / 1e6
          or max without (direction, source) (max_over_time(device_direction:pciemon_megabytes_per_second:rate5m{source="dcgm"}[16m]))
      # Absent unless the link was watched for half of the time.
      - record: link:pciemon_busy_seconds:increase15m
        expr: |
          rate(pciemon_link_busy_seconds_total[16m]) / (rate(pciemon_link_watched_seconds_total[16m]) > 0.5) * 900
          or
          (
            max without (direction, source) (max_over_time(device_direction:pciemon_megabytes_per_second:rate5m{source="dcgm"}[16m])) * 1e6
            >= bool pciemon_link_busy_threshold_bytes_per_second
          ) * 900
      # A week's figures change only with the samples above, so they are taken here and not in each alert's evaluation.
      # This one waits until 90 % of a day has been watched. To change the window of idleness, change [7d] here.
      - record: link:pciemon_busy_seconds:sum7d
        expr: |
          sum_over_time(link:pciemon_busy_seconds:increase15m[7d])
          and count_over_time(link:pciemon_busy_seconds:increase15m[7d]) >= 86
      # This one waits until nearly seven days have been watched, and bears an outage of one.
      - record: link:pciemon_megabytes_per_second:peak7d
        expr: |
          max_over_time(link:pciemon_megabytes_per_second:peak15m[7d])
          and count_over_time(link:pciemon_busy_seconds:increase15m[8d]) >= 660
      - record: instance:pciemon_seen:present15m
        expr: group without (version, revision, simulated) (present_over_time(pciemon_build_info[15m]))

  - name: pciemon-days
    interval: 4m
    rules:
      # A link that was busy for under 86 s in the last week, which is 0.1 % of one day.
      - record: idle_link:pciemon_busy_seconds:sum7d
        expr: last_over_time(link:pciemon_busy_seconds:sum7d[20m]) < 86
