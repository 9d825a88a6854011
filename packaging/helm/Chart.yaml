apiVersion: v2
name: pciemon
description: PCIe bandwidth and link health for each port, with its alerts and dashboards
# The version of the whole project. The build reads it here.
version: &version 0.3.0
appVersion: *version
