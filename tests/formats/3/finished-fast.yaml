apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata: {name: finished-fast}
spec:
  dataset: {source: "builtin:digits"}
  space:
    blocks:
      - {layers: {min: 1, max: 2}, growthRate: {min: 2, max: 6}}
  search: {algorithm: guided, population: 8, generations: 1}
  training: {maxEpochs: 4, shortEpochs: 1}
  models: [{name: best}]
  trainer: {gpus: 0}
