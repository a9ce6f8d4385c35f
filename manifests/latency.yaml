# The most accurate MobileNet for each wait, as timed on the kind of node that will serve it.
apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata:
  name: fast-flowers
spec:
  dataset:
    source: s3://images/flowers
    imageSize: 96
  space: {family: mobilenet, maxLatency: 5ms}
  search: {algorithm: guided, cost: latency, population: 20, generations: 4}
  latency:
    nodeSelector: {node.kubernetes.io/instance-type: c7i.large}
    threads: 1
  models:
    - {name: quick, pick: mostAccurate, maxLatency: 2ms}
