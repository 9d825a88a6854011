# pciemon's configuration. Every key is optional, and the values that are not commented out are the defaults.
# Check a file with: pciemon serve --config FILE --check-config

web:
  # One address or a list. Without a host, every IPv4 and IPv6 address.
  # listen_address: ":10100"

  # TLS, client certificates and passwords, in the format of Prometheus's exporter-toolkit.
  # config_file: /etc/pciemon/web.yaml

  # For node_exporter's textfile collector. With this, no port is opened unless listen_address asks for one.
  # textfile: /var/lib/prometheus/node-exporter/pciemon.prom
  # Where top, stat and record read, without TLS. With passwords, only root and the group pciemon may. "" means nowhere.
  # local_socket: /run/pciemon/socket

log:
  level: info   # debug, info, warn or error
  format: auto  # text, logfmt, json or journal; auto is journal under systemd and text elsewhere

counting:
  interval: 1s                 # between snapshots; the _bytes_per_second gauges cover one
  utilization_interval: 100ms  # between samples for the utilisation histogram
  survey_interval: 5s          # between looks at link state

  # Ports on one stack share its counters. For hosts with isolated cores, false counts
  # such a stack as a whole, and nothing rotates.
  sharing: true
  turn: 13ms          # where ports must take turns; shorter is more accurate, and costs more
  write_assist: true  # watch shared ports through proxy counters, instead of taking turns

  device_counters: true  # read the byte counters of disks and network cards, and check the mapping against them
  nvml: false            # read NVIDIA GPUs' own counters; the service also needs the drop-in nvml.conf

  upi: true            # data sent between sockets
  dram: true           # each socket's memory traffic
  ddio: false          # cache misses of devices, and I/O to another socket's memory; always on while recording
  iommu: false         # IOMMU misses and page walks; likewise
  peer_to_peer: false  # count device-to-device traffic from the start, not only once it is noticed

  # Any other uncore event, by its libpfm4 name or by the fields of a PMU's sysfs format.
  # A PMU without a number means all its units, summed for each socket. An event on uncore_iio may take turns with
  # the ports. One that the kernel refuses is logged, and costs only itself.
  # events:
  #   iotlb_lookups:
  #     pmu: uncore_iio
  #     fields: {event: 0x40, umask: 0x01}
  #   memory_reads:
  #     libpfm: skx_unc_imc::UNC_M_CAS_COUNT:RD  # every memory channel; skx_unc_imc0 is only the first

# The traffic, in either direction, from which a port counts as busy: a share of its capacity, or a rate.
# PcieLinkUnderutilized fires for a port that is hardly ever busy.
busy:
  default: 1%
  management: 0%  # a BMC, USB, and the management ports of switches: never called under-used
  memory: 0%      # CXL memory, likewise
  # gpu: 5%
  # network: 50MB/s
  # storage, accelerator and other are the remaining classes.

# Settings for devices, chosen by id (as 'lspci -n' prints it), slot or name, so that one file serves many boards.
# devices:
#   - {id: "10de:2330", busy: 5%}
#   - {slot: "4", lanes: 8}        # wired x8: quiet at x8, and a fault below it
#   - {slot: "5", generation: 4}   # the firmware holds it at Gen4
#   - {name: "eno*", spare: true}  # meant to be idle

# Sets or corrects the stack (the N of uncore_iio_N, or an EPYC's root complex) of a root bus.
# stacks:
#   "0000:15": {socket: 0, stack: 2}

# Names a root port, gives it a threshold, marks it as meant to be idle, or sets or corrects its place.
# ports:
#   "0000:15:01.0":
#     name: training-gpus
#     busy: 10%
#   "0000:26:01.0":
#     spare: true
#   "10000:80:01.0":
#     socket: 0
#     stack: 9
#     part: 0

# Runs kernels of the load generator at idle priority, and exports their results.
# load:
#   every: 24h  # without this, once at the start
#   kernels:
#     stream: {duration: 5s}
#     flops: {threads: 4}
