# Where you pushed packaging/Containerfile. Without it, the image is pciemon with the chart's version as its tag.
image: ""

# What the daemon starts with. docs/install.md says what each level gives.
#   full     root with SYS_ADMIN, which it drops before it serves
#   perfmon  root with PERFMON, likewise
#   none     a plain user without a capability: links, faults and the devices' own counts
privilege: full

# The node's /sys has the names and counts of its network cards, which the pod's own lacks. Without it, and with
# privilege none, the pod mounts nothing of the node and meets the Pod Security level "restricted".
hostSysfs: true

# The pod never talks to the API server. The account is for policies that go by it, such as OpenShift's.
serviceAccount:
  annotations: {}

# The daemon's configuration. It listens on port 10100.
config:
  log:
    format: json

# A Secret with web.yaml, in the format of Prometheus's exporter-toolkit, and the certificates that it names.
webConfigSecret: ""

# Reads NVIDIA GPUs' own counters. NVIDIA's container runtime then gives the pod the library and the device files, without
# taking a GPU from the scheduler. Every chosen node needs that runtime, and no GPU can be reset while the pod runs.
nvml:
  enabled: false
  runtimeClassName: nvidia

# Names the pods that hold each card. It adds a container that runs as root and sees the node's processes.
holders: false

# Runs `pciemon verify` before the daemon starts, once for each node's hardware and kernel. It reads every drive for two
# seconds, from a privileged container.
verifyAtFirstStart: false

# Every Linux node with an x86-64 CPU. One without IIO counters still exports its devices, their own bytes and its links.
nodeSelector:
  kubernetes.io/os: linux
  kubernetes.io/arch: amd64
tolerations:
  - operator: Exists

# No CPU limit: a throttled process stretches its turns.
resources:
  requests: {cpu: 20m, memory: 32Mi}
  limits: {memory: 128Mi}

# The PodMonitor and the PrometheusRule, which need the Prometheus Operator.
prometheus:
  enabled: true
  # kube-prometheus-stack picks up only what carries the name of its own Helm release.
  labels:
    release: kube-prometheus-stack
  # The severity of the alerts that have "info" outside Kubernetes, such as those on under-use. kube-prometheus-stack
  # inhibits every alert with "info".
  infoSeverity: notice
  # Added to the PodMonitor's endpoint, such as scheme, tlsConfig and basicAuth for a webConfigSecret.
  endpoint:
    interval: 15s

# ConfigMaps that Grafana's sidecar loads.
dashboards:
  enabled: true
  labels:
    grafana_dashboard: "1"
