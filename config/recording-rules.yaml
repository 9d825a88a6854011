# Prometheus recording rules. The alerts need them.
# to_device: DMA reads (a disk write, a NIC transmit, an upload to a GPU), MMIO writes, and peer traffic.
# from_device: DMA writes (a disk read, a NIC receive, a download from a GPU), and peer traffic from the device.
# A flow without a series, such as a peer flow that has never moved, adds 0. One MB is 10^6 bytes.
groups:
  - name: pciemon-records
    rules:
      - record: port_direction:pciemon_megabytes_per_second:rate5m
        labels:
          direction: to_device
        expr: |
          (
            rate(pciemon_dma_read_bytes_total[5m])
            + (rate(pciemon_mmio_write_bytes_total[5m]) or 0 * rate(pciemon_dma_read_bytes_total[5m]))
            + (rate(pciemon_peer_read_bytes_total[5m]) or 0 * rate(pciemon_dma_read_bytes_total[5m]))
            + (rate(pciemon_written_by_peer_bytes_total[5m]) or 0 * rate(pciemon_dma_read_bytes_total[5m]))
          ) / 1e6

      - record: port_direction:pciemon_megabytes_per_second:rate5m
        labels:
          direction: from_device
        expr: |
          (
            rate(pciemon_dma_write_bytes_total[5m])
            + (rate(pciemon_peer_write_bytes_total[5m]) or 0 * rate(pciemon_dma_write_bytes_total[5m]))
            + (rate(pciemon_read_by_peer_bytes_total[5m]) or 0 * rate(pciemon_dma_write_bytes_total[5m]))
          ) / 1e6

      # The mean of the daemon's own samples, each taken against the capacity of its moment, so it cannot pass 1.
      - record: port_direction:pciemon_utilization:mean5m
        expr: rate(pciemon_port_utilization_ratio_sum[5m]) / rate(pciemon_port_utilization_ratio_count[5m])

      # The devices' own figures. They are not part of any port's.
      - record: device_direction:pciemon_megabytes_per_second:rate5m
        expr: rate(pciemon_device_bytes_total[5m]) / 1e6

      # A GPU's own figure comes from dcgm-exporter on the same host, which is the instance label without its port.
      - record: gpu:pciemon_device:info
        expr: |
          max without (name, class, vendor, product, vendor_id, device_id, driver, slot, numa_node, segment, bus, device, function, link) (
            label_replace(pciemon_device_info{class="gpu"}, "exporter_host", "$1", "instance", "(.*?)(:[0-9]+)?")
          )

      - record: device_direction:pciemon_megabytes_per_second:rate5m
        labels:
          direction: to_device
          source: dcgm
        expr: |
          max without (exporter_host, pci_bus_id) (
            gpu:pciemon_device:info
            * on (exporter_host, pci_bus_id) group_left ()
            max by (exporter_host, pci_bus_id) (
              label_replace(avg_over_time(DCGM_FI_PROF_PCIE_RX_BYTES[5m]), "exporter_host", "$1", "instance", "(.*?)(:[0-9]+)?")
            )
          ) / 1e6

      - record: device_direction:pciemon_megabytes_per_second:rate5m
        labels:
          direction: from_device
          source: dcgm
        expr: |
          max without (exporter_host, pci_bus_id) (
            gpu:pciemon_device:info
            * on (exporter_host, pci_bus_id) group_left ()
            max by (exporter_host, pci_bus_id) (
              label_replace(avg_over_time(DCGM_FI_PROF_PCIE_TX_BYTES[5m]), "exporter_host", "$1", "instance", "(.*?)(:[0-9]+)?")
            )
          ) / 1e6

      # The own figures of each card that shares a switch, over all its functions. The address is that of its link.
      - record: link_direction:pciemon_megabytes_per_second:rate5m
        expr: |
          sum without (link) (
            label_replace(
              sum without (address, source) (
                device_direction:pciemon_megabytes_per_second:rate5m
                * on (job, instance, address) group_left (link) topk by (job, instance, address) (1, pciemon_device_info)
              ),
              "address", "$1", "link", "(.*)"
            )
          )
          and on (job, instance, address) pciemon_link_info{shares_port="true"}

      # What each GPU or accelerator is fed: its own figure, or that of a port which it has to itself.
      - record: device:pciemon_fed_megabytes_per_second:rate5m
        expr: |
          max without (direction, source, socket, stack, part) (
            device_direction:pciemon_megabytes_per_second:rate5m{direction="to_device"}
            or on (job, instance, address)
            port_direction:pciemon_megabytes_per_second:rate5m{direction="to_device"}
            * on (job, instance, port) group_left (address) topk by (job, instance, port) (
              1,
              pciemon_device_info{class=~"gpu|accelerator"}
              and on (job, instance, port) pciemon_link_info{carries_all="true", class=~"gpu|accelerator"}
            )
          )
          * on (job, instance, address) group_left (name, class, slot, product, vendor_id, device_id)
            topk by (job, instance, address) (1, pciemon_device_info{class=~"gpu|accelerator"})

      # The highest line rate of the window is used, because a device that idles at a low speed raises it for each burst.
      - record: port_direction:pciemon_line_rate:ratio5m
        expr: |
          port_direction:pciemon_megabytes_per_second:rate5m * 1e6
          / ignoring (direction) group_left max_over_time(pciemon_port_line_rate_bytes_per_second[5m])

  # One sample every 15 minutes. Windows of a day or a week read these, and never the scraped series.
  - name: pciemon-history
    interval: 15m
    rules:
      - record: port:pciemon_busy_seconds:total
        expr: pciemon_port_busy_seconds_total
      - record: port:pciemon_watched_seconds:total
        expr: pciemon_port_watched_seconds_total
      # These are of the busier direction. A port's peak lasts a fraction of a second, and a link's five minutes.
      - record: port:pciemon_megabytes_per_second:mean15m
        expr: max without (direction) (avg_over_time(port_direction:pciemon_megabytes_per_second:rate5m[15m]))
      - record: port:pciemon_megabytes_per_second:peak15m
        expr: max_over_time(pciemon_port_peak_bytes_per_second[16m]) / 1e6
      - record: link:pciemon_megabytes_per_second:mean15m
        expr: max without (direction) (avg_over_time(link_direction:pciemon_megabytes_per_second:rate5m[15m]))
      - record: link:pciemon_megabytes_per_second:peak15m
        expr: max without (direction) (max_over_time(link_direction:pciemon_megabytes_per_second:rate5m[16m]))
      - record: instance:pciemon_seen:present15m
        expr: group without (version, simulated) (present_over_time(pciemon_build_info[15m]))

  # Under five minutes apart, so that an instant query always finds a sample.
  - name: pciemon-days
    interval: 4m
    rules:
      - record: port:pciemon_megabytes_per_second:mean1d
        expr: avg_over_time(port:pciemon_megabytes_per_second:mean15m[1d])
      - record: port:pciemon_megabytes_per_second:peak1d
        expr: max_over_time(port:pciemon_megabytes_per_second:peak15m[1d])
      - record: link:pciemon_megabytes_per_second:mean1d
        expr: avg_over_time(link:pciemon_megabytes_per_second:mean15m[1d])
      - record: link:pciemon_megabytes_per_second:peak1d
        expr: max_over_time(link:pciemon_megabytes_per_second:peak15m[1d])

      # It waits until 90 % of a day has been watched in all, and bears an outage of up to half of the last one.
      - record: port:pciemon_busy:ratio1d
        expr: |
          rate(port:pciemon_busy_seconds:total[1d]) / (rate(port:pciemon_watched_seconds:total[1d]) > 0.5)
          and rate(port:pciemon_watched_seconds:total[2d]) > 0.45
          and pciemon_port_watched_seconds_total

      # It waits until nearly seven days have been watched, and bears an outage of one.
      - record: port:pciemon_megabytes_per_second:peak7d
        expr: |
          max_over_time(port:pciemon_megabytes_per_second:peak15m[7d])
          and rate(port:pciemon_watched_seconds:total[8d]) > 0.86
          and pciemon_port_watched_seconds_total

      # The peak of each card behind a switch that never reached its threshold, in at least 12 hours of own figures.
      - record: idle_link:pciemon_megabytes_per_second:peak1d
        expr: |
          link:pciemon_megabytes_per_second:peak1d < pciemon_link_busy_threshold_bytes_per_second / 1e6
          and count_over_time(link:pciemon_megabytes_per_second:peak15m[1d]) >= 48
          and on (job, instance, port) port:pciemon_busy:ratio1d
