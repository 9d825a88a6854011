apiVersion: v2
name: pciemon
description: PCIe bandwidth and link health for each port, with its alerts and dashboards
version: 0.2.0
appVersion: 0.2.0
