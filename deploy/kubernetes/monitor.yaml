apiVersion: apps/v1
kind: Deployment
metadata:
  name: sette-monitor
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: sette-monitor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sette-monitor}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: monitor
          image: sette
          args: [monitor, --key, /keys/operator.pub]
          env:
            - name: SETTE_ARCHIVE
              valueFrom:
                secretKeyRef: {name: sette-stores, key: SETTE_ARCHIVE}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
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
          secret: {secretName: sette-public-key}
        - name: scratch
          emptyDir: {}
