# One half of the comparison of guided with omopso. docs/benchmarks.md says how to get the images.
apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata:
  name: omopso
spec:
  dataset: {source: ../runs/cifar10-10k, imageSize: 16}
  space:
    family: resnet
    blocks:
      - {layers: {min: 1, max: 3}, width: {min: 4, max: 24, step: 2}}
      - {layers: {min: 1, max: 3}, width: {min: 4, max: 32, step: 2}}
      - {layers: {min: 1, max: 3}, width: {min: 4, max: 48, step: 2}}
    maxFlops: 5M
  search: {algorithm: omopso, population: 8, generations: 5}
  training: {recipe: paper, maxEpochs: 4, batchSize: 64, learningRate: 0.003}
  parallelism: 1
  trainer: {gpus: 0}
