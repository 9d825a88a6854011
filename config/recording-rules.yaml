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
