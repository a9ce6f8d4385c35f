# Searches your own network: the small vision transformer in vit.py, on handwritten digits.
# On a cluster, replace `vit.py` with what `mocnn upload manifests/vit.py` prints.
apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata:
  name: transformer
spec:
  dataset:
    source: builtin:digits
  space:
    family: custom
    model: vit.py:build
    variables:
      width: {min: 16, max: 64, step: 16}
      depth: {min: 1, max: 3}
      activation: {values: [relu, gelu]}
    maxFlops: 1M
  search: {algorithm: guided, population: 4, generations: 2}
  models:
    - {name: best}
  parallelism: 2
  trainer:
    gpus: 0
    resources:
      requests: {cpu: 500m, memory: 1Gi}
