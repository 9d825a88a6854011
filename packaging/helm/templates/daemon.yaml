{{- $image := .Values.image | default (print "pciemon:" .Chart.AppVersion) }}
{{- $config := deepCopy .Values.config }}
{{- if .Values.nvml.enabled }}{{ $config = mergeOverwrite $config (dict "counting" (dict "nvml" true)) }}{{ end }}
{{- $added := dict "full" (list "SYS_ADMIN" "PERFMON") "perfmon" (list "PERFMON") "none" list }}
{{- if not (hasKey $added .Values.privilege) }}{{ fail "privilege must be full, perfmon or none" }}{{ end }}
{{- $plain := eq .Values.privilege "none" }}
{{- if and $plain .Values.verifyAtFirstStart }}{{ fail "with privilege none there are no counters to verify" }}{{ end }}
{{- $sysfs := ternary "/host/sys" "/sys" .Values.hostSysfs }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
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
        {{- if .Values.holders }}
        # AppArmor's default profile hides the open files of processes that have another.
        container.apparmor.security.beta.kubernetes.io/holders: unconfined
        {{- end }}
        checksum/config: {{ toYaml $config | sha256sum }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      automountServiceAccountToken: false
      {{- if .Values.holders }}
      hostPID: true
      {{- end }}
      {{- if .Values.nvml.enabled }}
      runtimeClassName: {{ .Values.nvml.runtimeClassName | quote }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- if .Values.verifyAtFirstStart }}
      initContainers:
        - name: verify
          image: {{ $image | quote }}
          args:
            - verify
            - --if-needed
            - --exit-zero  # a refuted claim must not keep the daemon from starting
            - --config=/etc/pciemon/pciemon.yaml
            - --path.sysfs={{ $sysfs }}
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
            - --path.sysfs={{ $sysfs }}
            - --path.state=/host/state/pciemon
            - --path.holders=/run/holders
            - --web.local-socket=/run/pciemon/socket
            {{- if $plain }}
            - --no-cpu-counters
            {{- end }}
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
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            {{- if ne .Values.privilege "full" }}
            allowPrivilegeEscalation: false  # Kubernetes refuses this beside SYS_ADMIN; the daemon sets the flag itself
            {{- end }}
            {{- if $plain }}
            runAsNonRoot: true
            runAsUser: 999
            runAsGroup: 999
            capabilities: {drop: [ALL]}
            {{- else }}
            # The daemon opens its counters, makes its state folder, becomes the user pciemon and drops all of these
            # before it serves.
            runAsUser: 0
            seLinuxOptions: {type: spc_t}  # container_t may not open perf events, whatever its capabilities
            capabilities:
              drop: [ALL]
              add: {{ concat (get $added .Values.privilege) (list "CHOWN" "SETUID" "SETGID") | toJson }}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/pciemon, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: state, mountPath: /host/state}
            - {name: run, mountPath: /run/pciemon}
            - {name: holders, mountPath: /run/holders, readOnly: true}
            {{- if .Values.webConfigSecret }}
            - {name: web, mountPath: /etc/pciemon-web, readOnly: true}
            {{- end }}
        {{- if .Values.holders }}
        - name: holders
          image: {{ $image | quote }}
          args: [holders, --for-the-daemon, "--path.sysfs={{ $sysfs }}", --path.holders=/run/holders]
          resources: {{ toJson .Values.resources }}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            seccompProfile: {type: RuntimeDefault}
            seLinuxOptions: {type: spc_t}
            capabilities: {drop: [ALL], add: [SYS_PTRACE, DAC_READ_SEARCH]}
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: holders, mountPath: /run/holders}
            - {name: pod-names, mountPath: /var/log/pods, readOnly: true}
            - {name: udev, mountPath: /run/udev/data, readOnly: true}
        {{- end }}
      volumes:
        - name: holders
          emptyDir: {}
        {{- if .Values.holders }}
        - name: pod-names  # only the names of its folders are read
          hostPath: {path: /var/log/pods, type: Directory}
        - name: udev  # which disks are members of a pool
          hostPath: {path: /run/udev/data}
        {{- end }}
        - name: config
          configMap:
            name: {{ .Release.Name }}
        - name: sys
          {{- if .Values.hostSysfs }}
          hostPath: {path: /sys, type: Directory}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: state  # a vanished device must stay a fault across reboots
          {{- if $plain }}
          emptyDir: {}  # a plain user cannot write to a new folder of the node; this lasts as long as the pod
          {{- else }}
          hostPath: {path: /var/lib/pciemon-pod, type: DirectoryOrCreate}
          {{- end }}
        - name: run
          emptyDir: {}
        {{- if .Values.webConfigSecret }}
        - name: web
          secret:
            secretName: {{ .Values.webConfigSecret | quote }}
        {{- end }}
