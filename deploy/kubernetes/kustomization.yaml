# Workers and the monitor. Redis and PostgreSQL are yours to bring: see docs/operators/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sette

resources:
  - namespace.yaml
  - workers.yaml
  - scaling.yaml
  - network.yaml
  - monitor.yaml

images:
  # Name the registry to which you pushed it. This one does not exist.
  - {name: sette, newName: registry.invalid/sette, newTag: 0.1.0}

# A secret's name carries a hash of its content, so that a new key ring restarts workers in turn.
secretGenerator:
  - {name: sette-keys, files: [secrets/ring.json, secrets/token.pub]}
  - {name: sette-public-key, files: [secrets/operator.pub]}
  - {name: sette-stores, envs: [secrets/stores.env]}
