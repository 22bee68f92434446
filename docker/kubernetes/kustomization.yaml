# Three nodes with one etcd and one PostgreSQL. docs/docker.md gives the secret that they need.
#
#   kubectl apply -n nearfield -k docker/kubernetes

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - etcd.yaml
  - nodes.yaml
  - postgres.yaml
images:
  # There is no published image. Push your own, and name it here.
  - name: nearfield
    newName: registry.example.com/nearfield
    newTag: 0.1.0
