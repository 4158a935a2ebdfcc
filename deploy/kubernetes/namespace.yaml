apiVersion: v1
kind: Namespace
metadata:
  name: sette
  labels:
    pod-security.kubernetes.io/enforce: restricted
