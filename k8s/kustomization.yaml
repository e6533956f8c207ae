# Your installation: `kubectl apply -k k8s`. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base # or one of overlays/
components: [] # components/gpu, components/argilla
images:
  - { name: smallclass, newName: registry.example.org/smallclass, newTag: 0.2.0 }
  - { name: smallclass-gpu, newName: registry.example.org/smallclass-gpu, newTag: 0.2.0 }
