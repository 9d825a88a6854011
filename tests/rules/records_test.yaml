rule_files: [../../config/recording-rules.yaml]

tests:
  - name: the flows add up by direction
    interval: 1m
    input_series:
      - {series: 'pciemon_dma_write_bytes_total{instance="a",port="full"}', values: 0+192000000000x40}
      - {series: 'pciemon_dma_read_bytes_total{instance="a",port="half"}', values: 0+114000000000x40}
      - {series: 'pciemon_mmio_write_bytes_total{instance="a",port="half"}', values: 0+6000000000x40}
    promql_expr_test:
      - expr: round(sum by (direction) (port_direction:pciemon_megabytes_per_second:rate5m{port=~"full|half"}))
        eval_time: 10m
        exp_samples:
          - {labels: '{direction="from_device"}', value: 3200}
          - {labels: '{direction="to_device"}', value: 2000}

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
