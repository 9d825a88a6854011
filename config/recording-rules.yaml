# Prometheus recording rules. The alerts need them.
# to_device: DMA reads (a disk write, a NIC transmit, an upload to a GPU), MMIO writes, and peer traffic.
# from_device: DMA writes (a disk read, a NIC receive, a download from a GPU), and peer traffic from the device.
# A peer flow has no series until it has moved, and then adds 0. One MB is 10^6 bytes.
groups:
  - name: pciemon-records
    rules:
      - record: port_direction:pciemon_megabytes_per_second:rate5m
        labels:
          direction: to_device
        expr: |
          (
            rate(pciemon_dma_read_bytes_total[5m])
            + rate(pciemon_mmio_write_bytes_total[5m])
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
          max without (name, class, vendor, product, vendor_id, device_id, driver, slot, numa_node, segment, bus, device, function) (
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
