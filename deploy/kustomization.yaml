# Apply with `kubectl apply -k deploy`. This file is not in kubernetes/, because it needs
# the files in nats/ and kustomize reads only files in or below its own folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fftq

resources:
  - kubernetes/nats.yaml
  - kubernetes/worker.yaml
  - kubernetes/scaling.yaml

configMapGenerator:
  - name: nats
    files:
      - nats/cluster.conf
      - nats/single.conf
      - nats/storage.conf
      - nats/users.conf
      - nats/alice.conf
      - nats/bob.conf

# No image is published: build deploy/Dockerfile, push it, and name it here.
images:
  - name: fftq
    newName: fftq
    newTag: gpu
