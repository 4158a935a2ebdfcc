apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sette-worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sette-worker}
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: Resource
      resource:
        name: cpu
        # Low enough for the others to take the streams of one that is lost.
        target: {type: Utilization, averageUtilization: 50}
  behavior:
    # Each worker that goes makes its clients reconnect.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sette-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: sette-worker}
