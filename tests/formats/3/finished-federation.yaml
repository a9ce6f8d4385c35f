apiVersion: mocnn.io/v1alpha1
kind: FederatedTraining
metadata: {name: finished-federation}
spec:
  simulation: {dataset: {source: "builtin:digits"}, sites: 2}
  model: {family: resnet, blocks: [{layers: 1, width: 4}]}
  rounds: 2
  server: {optimizer: adam}
  trainer: {gpus: 0}
