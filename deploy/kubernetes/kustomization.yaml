apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - services.yaml
  - scaling.yaml
images:
  - name: sublink
    newName: registry.example.com/sublink  # where you pushed the image
    newTag: 0.1.0
