apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata: {name: interrupted-fast}
spec:
  dataset: {source: "builtin:digits"}
  space:
    blocks:
      - {layers: {min: 1, max: 2}, growthRate: {min: 2, max: 6}}
  search: {population: 2, generations: 1, seed: 1}
  training: {maxEpochs: 4, augmentation: none}
  models: [{name: best}]
  finalTraining: {epochs: 40}
  timeLimit: 10m
  trainer: {gpus: 0}
