apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata: {name: interrupted-pretrained}
spec:
  dataset: {source: "builtin:digits"}
  space:
    backbones: [test_efficientnet.r160_in1k]
    resolution: {min: 32, max: 40}
    maxFlops: 600K
  search: {population: 2, generations: 1, seed: 1}
  training: {maxEpochs: 3}
  models: [{name: best}]
  parallelism: 1
  trainer: {gpus: 0}
