# docs/deploying.md shows how to make the two secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [supercollector.yaml, leaf.yaml]
images:
  - {name: supercollector, newName: registry.example.org/supercollector, newTag: 0.3.0}
