apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata: {name: interrupted-paper}
spec:
  dataset: {source: "builtin:digits"}
  space:
    blocks:
      - {layers: {min: 1, max: 2}, growthRate: {min: 2, max: 6}}
  search: {population: 2, generations: 2, seed: 1}
  training: {recipe: paper, patience: 20, maxEpochs: 20, batchSize: 32}
  models: [{name: best}]
  finalTraining: {epochs: 4}
  parallelism: 1
  trainer: {gpus: 0}
