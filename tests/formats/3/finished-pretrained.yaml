apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata: {name: finished-pretrained}
spec:
  dataset: {source: "builtin:digits"}
  space:
    backbones: [test_efficientnet.r160_in1k]
    resolution: {min: 32, max: 40}
    maxFlops: 600K
  search: {population: 3, generations: 1}
  training: {maxEpochs: 2}
  models: [{name: best, int8: true}]
  timeLimit: 10m
  trainer: {gpus: 0}
