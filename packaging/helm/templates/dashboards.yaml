{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboards
  labels: {{ toJson .Values.dashboards.labels }}
data:
  pciemon-fleet.json: {{ .Files.Get "files/fleet.json" | quote }}
  pciemon-host.json: {{ .Files.Get "files/host.json" | quote }}
{{- end }}
