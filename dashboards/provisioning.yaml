# Copy this to Grafana's provisioning/dashboards/ folder, and point the path at the folder with the JSON files.
apiVersion: 1
providers:
  - name: pciemon
    folder: PCIe
    type: file
    options:
      path: /usr/share/pciemon/dashboards
