# A first search: handwritten digits, on CPUs, in about three minutes on two cores.
apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata:
  name: digits
spec:
  dataset:
    source: builtin:digits
  space:
    blocks:
      - {layers: {min: 1, max: 3}, growthRate: {min: 2, max: 12}}
      - {layers: {min: 1, max: 3}, growthRate: {min: 2, max: 12}}
  search:
    population: 8
    generations: 4
    epsilon: {accuracy: 0.01, gflops: 0.0002}
  training: {recipe: paper, maxEpochs: 15, batchSize: 64}
  models:
    - {name: small, pick: knee}
  finalTraining: {epochs: 30, batchSize: 64}
  parallelism: 2
  trainer:
    gpus: 0
    resources:
      requests: {cpu: 500m, memory: 1Gi}
