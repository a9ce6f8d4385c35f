# The paper's experiment with 20 particles for 20 generations.
# docs/methods.md names the paper. Expect days on 8 GPUs.
apiVersion: mocnn.io/v1alpha1
kind: ArchitectureSearch
metadata:
  name: paper-20x20
spec:
  dataset:
    source: builtin:cifar10
  space:
    family: densenet
    blocks:
      - {layers: {min: 4, max: 6}, growthRate: {min: 8, max: 32}}
      - {layers: {min: 4, max: 12}, growthRate: {min: 8, max: 32}}
      - {layers: {min: 4, max: 24}, growthRate: {min: 8, max: 32}}
      - {layers: {min: 4, max: 16}, growthRate: {min: 8, max: 32}}
  search: {algorithm: omopso, population: 20, generations: 20}
  training: {recipe: paper}
  models:
    - {name: best, pick: mostAccurate}
    - name: densenet-121  # the baseline to beat
      architecture:
        blocks:
          - {layers: 6, growthRate: 32}
          - {layers: 12, growthRate: 32}
          - {layers: 24, growthRate: 32}
          - {layers: 16, growthRate: 32}
  finalTraining: {recipe: paper, augmentation: cropFlip}
  parallelism: 8
