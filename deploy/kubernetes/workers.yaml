apiVersion: apps/v1
kind: Deployment
metadata:
  name: sette-worker
spec:
  # No `replicas`, or each apply would undo the autoscaler's work.
  selector:
    matchLabels: {app.kubernetes.io/name: sette-worker}
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sette-worker}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # The pause before stopping, and SETTE_GRACE each for calls, background work and the archive.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # They would arrive as SETTE_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: sette-worker}
      containers:
        - name: worker
          image: sette
          env:
            # The kubelet's gRPC probes speak no TLS, so a gateway or a mesh must end it.
            - {name: SETTE_PLAINTEXT, value: "true"}
            - {name: SETTE_GRACE, value: "10"}
            - {name: SETTE_KEYS, value: /keys}
          envFrom:
            - secretRef: {name: sette-stores}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          startupProbe:
            grpc: {port: 50051, service: liveness}
            periodSeconds: 2
            failureThreshold: 30
          # Without Redis a worker is not ready, but restarting it would cure nothing.
          readinessProbe:
            grpc: {port: 50051, service: ""}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            grpc: {port: 50051, service: liveness}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Time for gateways to hear that the pod is going.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            # A worker uses one core. A limit on it would only add pauses.
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /keys, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: keys
          secret: {secretName: sette-keys, defaultMode: 0440}
        - name: scratch
          emptyDir: {}
