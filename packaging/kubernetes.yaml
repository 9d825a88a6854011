# pciemon on every bare-metal Intel node. Set the image to where you pushed packaging/Containerfile.
# The node labels are those of Node Feature Discovery; the PodMonitor needs the Prometheus Operator.
apiVersion: v1
kind: Namespace
metadata:
  name: pciemon
  labels:
    pod-security.kubernetes.io/enforce: privileged  # SYS_ADMIN and hostPath exceed the baseline level
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pciemon
  namespace: pciemon
data:
  pciemon.yaml: |
    log:
      format: json
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pciemon
  namespace: pciemon
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pciemon
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pciemon
    spec:
      automountServiceAccountToken: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: feature.node.kubernetes.io/cpu-model.vendor_id, operator: In, values: [Intel]}
                  - {key: feature.node.kubernetes.io/cpu-cpuid.HYPERVISOR, operator: DoesNotExist}
      tolerations:
        - operator: Exists
      containers:
        - name: pciemon
          image: pciemon:0.1.0
          args: [serve, --config=/etc/pciemon/pciemon.yaml, --path.sysfs=/host/sys]
          ports:
            - {name: metrics, containerPort: 10100}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            # No CPU limit: a throttled process stretches its turns.
            requests: {cpu: 20m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            # The daemon opens its counters, becomes the user pciemon and drops all of these before it serves.
            # Kubernetes refuses allowPrivilegeEscalation: false beside SYS_ADMIN; the daemon sets that flag itself.
            runAsUser: 0
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, PERFMON, SETUID, SETGID]
          volumeMounts:
            - {name: config, mountPath: /etc/pciemon, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
      volumes:
        - name: config
          configMap: {name: pciemon}
        - name: sys  # the pod's own /sys lacks the host's network interface names
          hostPath: {path: /sys, type: Directory}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: pciemon
  namespace: pciemon
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pciemon
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      relabelings:
        # A day's history must follow the node, not the pod.
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: labeldrop, regex: pod}
