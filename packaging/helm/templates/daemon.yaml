{{- $image := .Values.image | default (print "pciemon:" .Chart.AppVersion) }}
{{- $config := deepCopy .Values.config }}
{{- if .Values.nvml.enabled }}{{ $config = mergeOverwrite $config (dict "counting" (dict "nvml" true)) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  pciemon.yaml: {{ toYaml $config | quote }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: pciemon
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels: *labels
      annotations:
        checksum/config: {{ toYaml $config | sha256sum }}
    spec:
      automountServiceAccountToken: false
      {{- if .Values.nvml.enabled }}
      runtimeClassName: {{ .Values.nvml.runtimeClassName | quote }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- if .Values.verifyAtFirstStart }}
      initContainers:
        - name: verify
          image: {{ $image | quote }}
          # The daemon starts whatever is found, and withholds what is refuted.
          command: [/bin/sh, -c, '/usr/bin/pciemon "$@" || true', sh]
          args:
            - verify
            - --if-needed
            - --config=/etc/pciemon/pciemon.yaml
            - --path.sysfs=/host/sys
            - --path.state=/host/state/pciemon
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}  # for the drives' device files
          volumeMounts:
            - {name: config, mountPath: /etc/pciemon, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: state, mountPath: /host/state}
      {{- end }}
      containers:
        - name: pciemon
          image: {{ $image | quote }}
          args:
            - serve
            - --config=/etc/pciemon/pciemon.yaml
            - --path.sysfs=/host/sys
            - --path.state=/host/state/pciemon
            - --web.local-socket=/run/pciemon/socket
            {{- if .Values.webConfigSecret }}
            - --web.config.file=/etc/pciemon-web/web.yaml
            {{- end }}
          {{- if .Values.nvml.enabled }}
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 10100}
          # Through the local socket, because the kubelet has neither a password nor a client certificate.
          livenessProbe: &probe
            exec: {command: [/usr/bin/pciemon, serve, --check-health, --web.local-socket=/run/pciemon/socket]}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe: *probe
          resources: {{ toJson .Values.resources }}
          securityContext:
            # The daemon opens its counters, makes its state folder, becomes the user pciemon and drops all of these
            # before it serves. Kubernetes refuses allowPrivilegeEscalation: false beside SYS_ADMIN; the daemon sets
            # that flag itself.
            runAsUser: 0
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            seLinuxOptions: {type: spc_t}  # container_t may not open perf events, whatever its capabilities
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, PERFMON, CHOWN, SETUID, SETGID]
          volumeMounts:
            - {name: config, mountPath: /etc/pciemon, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: state, mountPath: /host/state}
            - {name: run, mountPath: /run/pciemon}
            {{- if .Values.webConfigSecret }}
            - {name: web, mountPath: /etc/pciemon-web, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ .Release.Name }}
        - name: sys  # the pod's own /sys lacks the host's network interface names
          hostPath: {path: /sys, type: Directory}
        - name: state  # a vanished device must stay a fault across reboots
          hostPath: {path: /var/lib/pciemon-pod, type: DirectoryOrCreate}
        - name: run
          emptyDir: {}
        {{- if .Values.webConfigSecret }}
        - name: web
          secret:
            secretName: {{ .Values.webConfigSecret | quote }}
        {{- end }}
