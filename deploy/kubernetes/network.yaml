apiVersion: v1
kind: Service
metadata:
  name: sette
spec:
  selector: {app.kubernetes.io/name: sette-worker}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
---
# Tokens arrive in the clear and metrics ask for none, so only labelled namespaces may connect.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sette
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [sette-worker, sette-monitor]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {sette-calls: allowed}
      ports: [{port: grpc}]
    - from:
        - namespaceSelector:
            matchLabels: {sette-metrics: allowed}
      ports: [{port: metrics}]
