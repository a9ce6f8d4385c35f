# A real search that fits half an hour on two cores. docs/benchmarks.md says how to get the images.
apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata:
  name: cifar10-5k
spec:
  dataset:
    source: ../runs/cifar10-5k
  space:
    blocks:
      - {layers: {min: 1, max: 4}, growthRate: {min: 2, max: 12}}
      - {layers: {min: 1, max: 4}, growthRate: {min: 2, max: 12}}
      - {layers: {min: 1, max: 4}, growthRate: {min: 2, max: 12}}
  search:
    population: 8
    generations: 3
    epsilon: {accuracy: 0.02, gflops: 0.002}
  training: {recipe: paper, maxEpochs: 6, batchSize: 64}
  parallelism: 2
  trainer: {gpus: 0}
