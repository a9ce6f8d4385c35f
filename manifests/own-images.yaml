# Fine-tunes pretrained networks on your own photos. Replace the source with what `mocnn upload FOLDER` prints.
apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata:
  name: flowers
spec:
  dataset:
    source: s3://images/flowers
  timeLimit: 30m
  models:
    - {name: phone, pick: mostAccurate, maxFlops: 50M, int8: true}
    - {name: server, pick: mostAccurate}
