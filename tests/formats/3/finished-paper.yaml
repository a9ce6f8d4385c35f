apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata: {name: finished-paper}
spec:
  dataset: {source: "builtin:digits"}
  space:
    blocks:
      - {layers: {min: 1, max: 2}, growthRate: {min: 2, max: 6}}
  search: {population: 2, generations: 1}
  training: {maxEpochs: 3, recipe: paper, learningRate: 0.01}
  models: [{name: best}]
  finalTraining: {epochs: 4}
  trainer: {gpus: 0}
