{{- if .Values.prometheus.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}
  labels: {{ toJson .Values.prometheus.labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pciemon
      app.kubernetes.io/instance: {{ .Release.Name }}
  podMetricsEndpoints:
    - port: metrics
      {{- with .Values.prometheus.endpoint }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      relabelings:
        # A week's history must follow the node, not the pod.
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: labeldrop, regex: pod}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  labels: {{ toJson .Values.prometheus.labels }}
spec:
  groups:
    {{- range list "files/recording-rules.yaml" "files/alerts.yaml" }}
    {{- $text := $.Files.Get . | replace "{severity: info," (printf "{severity: %s," $.Values.prometheus.infoSeverity) }}
    {{- toYaml (fromYaml $text).groups | nindent 4 }}
    {{- end }}
{{- end }}
