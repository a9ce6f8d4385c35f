{{- if .Values.installCRDs }}
# Generated from operator/mocnn/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: architecturesearches.mocnn.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: mocnn.io
  scope: Namespaced
  names:
    kind: ArchitectureSearch
    plural: architecturesearches
    singular: architecturesearch
    shortNames:
    - archsearch
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Trained
      type: string
      jsonPath: .status.progress
    - name: Left
      type: string
      jsonPath: .status.timeLeft
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Failed
      type: integer
      jsonPath: .status.failed
    - name: Front
      type: integer
      jsonPath: .status.frontSize
    - name: Best-Val-Accuracy
      type: number
      jsonPath: .status.bestAccuracy
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Waiting
      type: integer
      jsonPath: .status.waiting
      priority: 1
    - name: GPU-Hours
      type: number
      jsonPath: .status.gpuHours
      priority: 1
    - name: Projected
      type: number
      jsonPath: .status.projectedGpuHours
      priority: 1
    - name: Gen
      type: integer
      jsonPath: .status.generation
      priority: 1
    - name: Cached
      type: integer
      jsonPath: .status.cached
      priority: 1
    - name: Finish
      type: string
      jsonPath: .status.estimatedFinish
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: Searches for the most accurate image classifier at every cost, and trains the ones that you pick.
        required:
        - spec
        properties:
          spec:
            description: What to do, and how.
            properties:
              dataset:
                description: The labelled images. Cannot be changed.
                properties:
                  source:
                    description: s3://BUCKET/PATH, pvc://CLAIM/PATH, builtin:digits|cifar10|cifar100|fashion-mnist or, for
                      `mocnn run`, a path relative to the manifest. It names a folder, or a zip or tar file.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  secretName:
                    description: A Secret with the endpoint and key for an s3:// source, if they differ from mocnn-storage's.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  imageSize:
                    description: The side of the square that images are fitted to. In a pretrained search it is by default
                      their usual long side, up to the largest resolution. Otherwise it is their own if all share one up to
                      64, or else 64. In a federation, the model decides it.
                    maximum: 512
                    minimum: 4
                    type: integer
                  validationFraction:
                    default: 0.2
                    description: The share, of what the test split leaves, that scores candidates. Unused if the data has
                      a validation split.
                    exclusiveMinimum: true
                    maximum: 0.5
                    type: number
                    minimum: 0
                  testFraction:
                    default: 0.1
                    description: The share held out to score final models. Unused if the data has a test split.
                    exclusiveMinimum: true
                    maximum: 0.5
                    type: number
                    minimum: 0
                  table:
                    description: The table that holds the labels. For several, a pattern such as `*/meta.csv`, or names with
                      bars between them. By default it is found.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  sideTable:
                    description: More tables, named in the same way, that give splits and groups, and the class of any image
                      that has none. By default they are found.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  fileColumn:
                    description: The table's column that names the image.
                    maxLength: 256
                    minLength: 1
                    type: string
                  labelColumn:
                    description: The table's column that holds the class.
                    maxLength: 256
                    minLength: 1
                    type: string
                  multiLabel:
                    description: Whether an image has any number of classes, which a federation refuses. By default it has
                      one, unless a table can mean nothing else.
                    type: boolean
                  labelSeparator:
                    description: What parts the classes in one cell of a multi-label table. By default it is found.
                    maxLength: 256
                    minLength: 1
                    type: string
                  groupColumn:
                    description: Images that share a value in this column, such as a patient's, stay on one side of each split.
                    maxLength: 256
                    minLength: 1
                    type: string
                  splitColumn:
                    description: 'The table''s column that holds the split: `train`, `val` or `test`, or true and false as
                      under `is_valid`.'
                    maxLength: 256
                    minLength: 1
                    type: string
                  classFromName:
                    description: A regular expression whose first group finds the class in a file's name.
                    maxLength: 256
                    minLength: 1
                    type: string
                  classFolder:
                    description: The level of the folders that name the classes. Those directly in the source are at 1.
                    maximum: 100
                    minimum: 1
                    type: integer
                  exclude:
                    description: Patterns, such as `*.png` or `extra/`, of files and folders to leave out.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 1000
                    type: array
                  excludeLabels:
                    description: Classes to leave out. Their images go too, unless the dataset is multi-label.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 1000
                    type: array
                  groupByFolder:
                    description: Whether the images in each subfolder stay on one side of each split. By default they do in
                      a class that has five subfolders or more.
                    type: boolean
                  unlabelled:
                    description: 'For pretrained: a source of more images, with no labels. The teacher labels them for the
                      small networks.'
                    maxLength: 1024
                    minLength: 1
                    type: string
                  unknown:
                    description: A source of images that are of none of the classes. The models learn to say so of images
                      like them.
                    maxLength: 1024
                    minLength: 1
                    type: string
                required:
                - source
                type: object
                x-kubernetes-validations:
                - fieldPath: .table
                  message: give at most one of table, classFromName and classFolder
                  rule: '[has(self.table), has(self.classFromName), has(self.classFolder)].filter(given, given).size() <=
                    1'
                - fieldPath: .source
                  message: must be s3://BUCKET/PATH, pvc://CLAIM/PATH or builtin:digits|cifar10|cifar100|fashion-mnist
                  rule: self.source.matches('^(builtin:(digits|cifar10|cifar100|fashion-mnist)|s3://[a-z0-9][-.a-z0-9]+(/.*)?|pvc://[a-z0-9][-.a-z0-9]*(/.*)?)$')
                - fieldPath: .unlabelled
                  message: must be s3://BUCKET/PATH, or pvc://CLAIM/PATH on the claim of source
                  rule: '!has(self.unlabelled) || self.unlabelled.startsWith(''s3://'') || self.unlabelled.startsWith(''pvc://'')
                    && self.source.startsWith(''pvc://'') && self.unlabelled.split(''/'', 4)[2] == self.source.split(''/'',
                    4)[2]'
                - fieldPath: .unknown
                  message: must be s3://BUCKET/PATH, or pvc://CLAIM/PATH on the claim of source
                  rule: '!has(self.unknown) || self.unknown.startsWith(''s3://'') || self.unknown.startsWith(''pvc://'') &&
                    self.source.startsWith(''pvc://'') && self.unknown.split(''/'', 4)[2] == self.source.split(''/'', 4)[2]'
              startFrom:
                description: 'An earlier search to retrain from: its name or UID, or for `mocnn run` its output folder. Cannot
                  be changed.'
                maxLength: 4096
                minLength: 1
                type: string
              space:
                description: The networks to choose among. Cannot be changed.
                properties:
                  family:
                    description: The kind of network. By default pretrained, or densenet if blocks are given.
                    enum:
                    - pretrained
                    - densenet
                    - resnet
                    - mobilenet
                    - custom
                    type: string
                  blocks:
                    description: The ranges of each block's variables. By default four blocks; for densenet, the paper's.
                    items:
                      description: The range of each variable in one block.
                      properties:
                        layers:
                          description: Dense layers, residual blocks or inverted residual blocks, by family.
                          properties:
                            min:
                              description: The smallest value.
                              maximum: 256
                              minimum: 1
                              type: integer
                            max:
                              description: The largest value, included.
                              maximum: 256
                              minimum: 1
                              type: integer
                          required:
                          - min
                          - max
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .min
                            message: must not be above max
                            rule: self.min <= self.max
                        growthRate:
                          description: 'For densenet: channels that each layer adds.'
                          properties:
                            min:
                              description: The smallest value.
                              maximum: 256
                              minimum: 1
                              type: integer
                            max:
                              description: The largest value, included.
                              maximum: 256
                              minimum: 1
                              type: integer
                          required:
                          - min
                          - max
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .min
                            message: must not be above max
                            rule: self.min <= self.max
                        width:
                          description: 'For resnet and mobilenet: channels.'
                          properties:
                            min:
                              description: The smallest value.
                              maximum: 2048
                              minimum: 1
                              type: integer
                            max:
                              description: The largest value, included if the steps reach it.
                              maximum: 2048
                              minimum: 1
                              type: integer
                            step:
                              default: 1
                              description: Only every so many values from min are tried. Most hardware likes multiples of
                                8.
                              maximum: 2048
                              minimum: 1
                              type: integer
                          required:
                          - min
                          - max
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .min
                            message: must not be above max
                            rule: self.min <= self.max
                        expansion:
                          description: 'For mobilenet: how many times wider a layer is inside.'
                          properties:
                            min:
                              description: The smallest value.
                              maximum: 256
                              minimum: 1
                              type: integer
                            max:
                              description: The largest value, included.
                              maximum: 256
                              minimum: 1
                              type: integer
                          required:
                          - min
                          - max
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .min
                            message: must not be above max
                            rule: self.min <= self.max
                        kernelSize:
                          description: 'For mobilenet: the side of the depthwise kernel.'
                          properties:
                            min:
                              description: The smallest value.
                              enum:
                              - 3
                              - 5
                              - 7
                              type: integer
                            max:
                              description: The largest value, included.
                              enum:
                              - 3
                              - 5
                              - 7
                              type: integer
                          required:
                          - min
                          - max
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .min
                            message: must not be above max
                            rule: self.min <= self.max
                      required:
                      - layers
                      type: object
                    maxItems: 8
                    minItems: 1
                    type: array
                  backbones:
                    description: 'For pretrained: timm''s names of convolutional networks or vision transformers. By default
                      two MobileNetV3s, MobileNetV4 and ConvNeXt-T and, if the search begins with a GPU, ConvNeXt-B.'
                    items:
                      maxLength: 128
                      type: string
                    maxItems: 8
                    minItems: 1
                    type: array
                  maxDroppedStages:
                    description: 'For pretrained: the most of a backbone''s last stages that may be left out. By default 7.'
                    maximum: 16
                    minimum: 0
                    type: integer
                  resolution:
                    properties:
                      min:
                        description: The smallest side, in pixels.
                        maximum: 512
                        minimum: 32
                        type: integer
                      max:
                        description: The largest side, included if the steps reach it.
                        maximum: 512
                        minimum: 32
                        type: integer
                      step:
                        default: 8
                        description: Only every so many sides from min are tried.
                        maximum: 512
                        minimum: 4
                        type: integer
                    required:
                    - min
                    - max
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .min
                      message: must not be above max
                      rule: self.min <= self.max
                    description: 'For pretrained: the sides that images are resized to. By default 48 to 224, or to 288 with
                      a GPU.'
                  widths:
                    description: 'For pretrained: the shares of each block''s inner channels that may be kept, besides 1.
                      By default 0.75, 0.625 and 0.5.'
                    items:
                      maximum: 1
                      minimum: 0.1
                      type: number
                    maxItems: 8
                    minItems: 1
                    type: array
                  model:
                    description: 'For custom: the function that builds a network, as FILE.py:FUNCTION or PACKAGE.MODULE:FUNCTION.'
                    maxLength: 1024
                    type: string
                  variables:
                    description: 'For custom: that function''s arguments by name, each as {min, max, step} or {values}.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  maxFlops:
                    description: Networks that take more multiply-adds per image than this, such as 200M, are never trained.
                    minimum: 0
                    pattern: ^([1-9][0-9]{0,14}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})[kKMGT]?$
                    x-kubernetes-int-or-string: true
                  maxLatency:
                    description: 'With search.cost latency: networks predicted to be slower than this, such as 5ms, are never
                      trained.'
                    maximum: 99999
                    minimum: 1
                    pattern: ^([1-9][0-9]{0,4}(\.[0-9]{1,3})?|0\.[0-9]{0,2}[1-9][0-9]{0,2})(us|ms|s)?$
                    x-kubernetes-int-or-string: true
                type: object
                x-kubernetes-validations:
                - fieldPath: .model
                  message: must be FILE.py:FUNCTION or PACKAGE.MODULE:FUNCTION
                  rule: '!has(self.model) || self.model.matches(''^.+:[A-Za-z_][A-Za-z0-9_]*$'')'
                - fieldPath: .backbones
                  message: each must be a timm name with its tag, such as resnet18.a1_in1k
                  rule: '!has(self.backbones) || self.backbones.all(b, b.matches(''^[A-Za-z0-9_]+[.][A-Za-z0-9_-]+$''))'
                - fieldPath: .backbones
                  message: is only for a family of pretrained
                  rule: '!has(self.backbones) || (has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained''))
                    in [''pretrained'']'
                - fieldPath: .blocks
                  message: is only for a family of densenet, resnet, mobilenet
                  rule: '!has(self.blocks) || (has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained''))
                    in [''densenet'', ''resnet'', ''mobilenet'']'
                - fieldPath: .maxDroppedStages
                  message: is only for a family of pretrained
                  rule: '!has(self.maxDroppedStages) || (has(self.family) ? self.family : (has(self.blocks) ? ''densenet''
                    : ''pretrained'')) in [''pretrained'']'
                - fieldPath: .model
                  message: is only for a family of custom
                  rule: '!has(self.model) || (has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained''))
                    in [''custom'']'
                - fieldPath: .model
                  message: must be given for a family of custom
                  rule: 'has(self.model) || !((has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained''))
                    in [''custom''])'
                - fieldPath: .resolution
                  message: is only for a family of pretrained
                  rule: '!has(self.resolution) || (has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained''))
                    in [''pretrained'']'
                - fieldPath: .variables
                  message: is only for a family of custom
                  rule: '!has(self.variables) || (has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained''))
                    in [''custom'']'
                - fieldPath: .variables
                  message: must be given for a family of custom
                  rule: 'has(self.variables) || !((has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained''))
                    in [''custom''])'
                - fieldPath: .widths
                  message: is only for a family of pretrained
                  rule: '!has(self.widths) || (has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained''))
                    in [''pretrained'']'
                - fieldPath: .blocks
                  message: each densenet block takes exactly layers, growthRate
                  rule: '(has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained'')) != ''densenet''
                    || (!has(self.blocks) || self.blocks.all(b, has(b.layers) && has(b.growthRate) && !has(b.width) && !has(b.expansion)
                    && !has(b.kernelSize)))'
                - fieldPath: .blocks
                  message: each resnet block takes exactly layers, width
                  rule: '(has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained'')) != ''resnet''
                    || (!has(self.blocks) || self.blocks.all(b, has(b.layers) && !has(b.growthRate) && has(b.width) && !has(b.expansion)
                    && !has(b.kernelSize)))'
                - fieldPath: .blocks
                  message: each mobilenet block takes exactly layers, width, expansion, kernelSize
                  rule: '(has(self.family) ? self.family : (has(self.blocks) ? ''densenet'' : ''pretrained'')) != ''mobilenet''
                    || (!has(self.blocks) || self.blocks.all(b, has(b.layers) && !has(b.growthRate) && has(b.width) && has(b.expansion)
                    && has(b.kernelSize)))'
                default: {}
              search:
                description: How to choose them. Only generations and epsilon can be changed.
                properties:
                  algorithm:
                    description: The paper's particle swarm; a model of accuracy, which needs far fewer trainings; or uniform
                      sampling. By default guided for pretrained, and otherwise omopso.
                    enum:
                    - omopso
                    - guided
                    - random
                    type: string
                  cost:
                    default: flops
                    description: What accuracy is traded against. latency is predicted from timings on the nodes that spec.latency
                      selects.
                    enum:
                    - flops
                    - parameters
                    - latency
                    type: string
                  metric:
                    description: What every reported accuracy means. balancedAccuracy averages over classes, and weights the
                      loss to match. It is the default if one class has ten times the training images of another. A multi-label
                      dataset takes only meanAveragePrecision.
                    enum:
                    - accuracy
                    - balancedAccuracy
                    - meanAveragePrecision
                    type: string
                  population:
                    description: Particles in the swarm. By default 8 for pretrained, and otherwise 20.
                    maximum: 1000
                    minimum: 1
                    type: integer
                  generations:
                    description: 'The budget is population × generations, at most 20,000: positions for omopso, trainings
                      for the others. May be raised later. With 0, only what the models need is trained. By default 3 for
                      pretrained, and otherwise 20.'
                    maximum: 10000
                    minimum: 0
                    type: integer
                  epsilon:
                    description: The shortlist keeps one network per box of this size. It does not steer the search.
                    properties:
                      accuracy:
                        default: 0.01
                        description: The height of a box, as a fraction.
                        maximum: 1
                        minimum: 1.0e-06
                        type: number
                      gflops:
                        default: 0.05
                        description: The width of a box, in GFLOPs.
                        maximum: 1000000.0
                        minimum: 1.0e-09
                        type: number
                      parameters:
                        default: 250000
                        description: Its width if the cost is parameters.
                        minimum: 1
                        type: integer
                      milliseconds:
                        default: 0.5
                        description: Its width if the cost is latency.
                        maximum: 1000000.0
                        minimum: 1.0e-06
                        type: number
                    type: object
                    default: {}
                  seed:
                    default: 0
                    description: Seeds the search and every training, but not the split.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - fieldPath: .generations
                  message: population × generations must be at most 20000
                  rule: '(has(self.population) ? self.population : 20) * (has(self.generations) ? self.generations : 20) <=
                    20000'
                - fieldPath: .generations
                  message: can only be raised
                  rule: '!has(oldSelf.generations) || has(self.generations) && self.generations >= oldSelf.generations'
                - fieldPath: .algorithm
                  message: cannot be changed; apply it as a new resource
                  rule: has(self.algorithm) == has(oldSelf.algorithm) && (!has(self.algorithm) || self.algorithm == oldSelf.algorithm)
                - fieldPath: .cost
                  message: cannot be changed; apply it as a new resource
                  rule: has(self.cost) == has(oldSelf.cost) && (!has(self.cost) || self.cost == oldSelf.cost)
                - fieldPath: .population
                  message: cannot be changed; apply it as a new resource
                  rule: has(self.population) == has(oldSelf.population) && (!has(self.population) || self.population == oldSelf.population)
                - fieldPath: .seed
                  message: cannot be changed; apply it as a new resource
                  rule: has(self.seed) == has(oldSelf.seed) && (!has(self.seed) || self.seed == oldSelf.seed)
                - fieldPath: .metric
                  message: cannot be changed; apply it as a new resource
                  rule: has(self.metric) == has(oldSelf.metric) && (!has(self.metric) || self.metric == oldSelf.metric) ||
                    !has(self.metric) && oldSelf.metric == 'accuracy'
                default:
                  cost: flops
                  epsilon: {}
                  seed: 0
              latency:
                description: Where and how latency is measured, if it is the cost or a pick has a cap on latency, bytes or
                  memory.
                properties:
                  nodeSelector:
                    additionalProperties:
                      type: string
                    default: {}
                    description: Nodes like those that will serve the model. The trainer's own selector and affinity don't
                      apply.
                    type: object
                  tolerations:
                    default: []
                    description: As in a pod.
                    items:
                      properties:
                        key:
                          description: The taint's key; all keys if left out.
                          type: string
                        operator:
                          description: Whether the value must match.
                          enum:
                          - Exists
                          - Equal
                          type: string
                        value:
                          description: The taint's value.
                          type: string
                        effect:
                          description: The taint's effect; all effects if left out.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                        tolerationSeconds:
                          description: How long a NoExecute taint is tolerated.
                          type: integer
                      type: object
                    maxItems: 32
                    type: array
                  resources:
                    properties:
                      requests:
                        additionalProperties:
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([mkMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the scheduler reserves. By default cpu 1 and memory 4Gi. A dataset of over 1Gi adds
                          the ephemeral-storage that it needs, unless Kueue manages the Job.
                        type: object
                      limits:
                        additionalProperties:
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([mkMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the pod may not exceed. By default memory 16Gi.
                        type: object
                    type: object
                    default: {}
                    description: As for the trainer, but it requests as many cores as threads, and 1Gi of memory, by default.
                  threads:
                    default: 1
                    description: CPU threads that ONNX Runtime uses.
                    maximum: 256
                    minimum: 1
                    type: integer
                  networks:
                    default: 40
                    description: Untrained networks that are timed, to fit the predictor. A time limit may leave fewer.
                    maximum: 200
                    minimum: 16
                    type: integer
                type: object
                x-kubernetes-validations:
                - fieldPath: .threads
                  message: cannot be changed; apply it as a new resource
                  rule: has(self.threads) == has(oldSelf.threads) && (!has(self.threads) || self.threads == oldSelf.threads)
                - fieldPath: .networks
                  message: cannot be changed; apply it as a new resource
                  rule: has(self.networks) == has(oldSelf.networks) && (!has(self.networks) || self.networks == oldSelf.networks)
                default:
                  nodeSelector: {}
                  tolerations: []
                  resources: {}
                  threads: 1
                  networks: 40
              training:
                description: How each candidate is trained. Cannot be changed.
                properties:
                  recipe:
                    description: fast, the default, is a short modern schedule. paper is Adam with early stopping.
                    enum:
                    - fast
                    - paper
                    type: string
                  maxEpochs:
                    default: 300
                    description: The most epochs that a candidate trains. For fast, the dataset's size sets the length within
                      this.
                    maximum: 10000
                    minimum: 1
                    type: integer
                  shortEpochs:
                    description: 'For fast: train each candidate this long first, and go on only if it might reach the front.
                      By default all are trained in full.'
                    maximum: 10000
                    minimum: 1
                    type: integer
                  patience:
                    description: Stop this many epochs after the last gain in validation accuracy, counted from the 500th
                      step, and keep the best epoch's weights. By default 10 for paper, and fast runs its whole schedule.
                    maximum: 10000
                    minimum: 1
                    type: integer
                  batchSize:
                    description: Images per step. By default 128 for paper, and 64 for fast from scratch.
                    maximum: 65536
                    minimum: 2
                    type: integer
                  learningRate:
                    description: 'For paper: Adam''s constant rate, 0.001 by default. For fast: the peak rate, 0.04 by default
                      from scratch.'
                    exclusiveMinimum: true
                    type: number
                    minimum: 0
                  augmentation:
                    description: crop takes a random part of each image for pretrained, and otherwise shifts it by up to an
                      eighth of its side. flip mirrors half of them, and erase greys out a square. By default none for paper,
                      and for fast whatever is found to keep the labels.
                    enum:
                    - none
                    - flip
                    - crop
                    - cropFlip
                    - cropErase
                    - cropFlipErase
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .shortEpochs
                  message: is only for recipe fast
                  rule: '!has(self.shortEpochs) || !has(self.recipe) || self.recipe == ''fast'''
                default:
                  maxEpochs: 300
              models:
                description: Networks to train further, test and export. May be edited while or after the search runs. For
                  pretrained, by default `best` and `knee`.
                items:
                  description: A network to train further, test and export.
                  properties:
                    pick:
                      description: Choose from the front once the search ends; mostAccurate unless a network is named.
                      enum:
                      - mostAccurate
                      - knee
                      - cheapest
                      type: string
                    maxFlops:
                      description: Pick only among networks that cost at most this.
                      minimum: 0
                      pattern: ^([1-9][0-9]{0,14}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})[kKMGT]?$
                      x-kubernetes-int-or-string: true
                    maxParameters:
                      description: Pick only among networks with at most this many weights, such as 500K.
                      minimum: 0
                      pattern: ^([1-9][0-9]{0,14}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})[kKMGT]?$
                      x-kubernetes-int-or-string: true
                    maxLatency:
                      description: Pick only among networks whose file takes at most this for one image, such as 5ms. See
                        spec.latency.
                      maximum: 99999
                      minimum: 1
                      pattern: ^([1-9][0-9]{0,4}(\.[0-9]{1,3})?|0\.[0-9]{0,2}[1-9][0-9]{0,2})(us|ms|s)?$
                      x-kubernetes-int-or-string: true
                    maxBytes:
                      description: Pick only among networks whose file has at most this many bytes, such as 300K. K is a thousand.
                      minimum: 0
                      pattern: ^([1-9][0-9]{0,14}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})[kKMGT]?$
                      x-kubernetes-int-or-string: true
                    maxMemory:
                      description: Pick only among networks whose activations take at most this many bytes at once, such as
                        256K.
                      minimum: 0
                      pattern: ^([1-9][0-9]{0,14}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})[kKMGT]?$
                      x-kubernetes-int-or-string: true
                    minAccuracy:
                      description: Pick only among networks with at least this validation accuracy, as a fraction.
                      maximum: 1
                      minimum: 0
                      type: number
                    candidate:
                      description: The id of a candidate of the search.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: What `mocnn fetch` calls this model.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    architecture:
                      description: A shape of the space's family given outright, inside the space or not.
                      properties:
                        blocks:
                          description: 'For a family of blocks: from input to output. Each after the first works on images
                            of half the side.'
                          items:
                            description: One block of a DenseNet, ResNet or MobileNet.
                            properties:
                              layers:
                                description: Dense layers, residual blocks or inverted residual blocks, by family.
                                maximum: 256
                                minimum: 1
                                type: integer
                              growthRate:
                                description: 'For densenet: channels that each layer adds.'
                                maximum: 256
                                minimum: 1
                                type: integer
                              width:
                                description: 'For resnet and mobilenet: channels.'
                                maximum: 2048
                                minimum: 1
                                type: integer
                              expansion:
                                description: 'For mobilenet: how many times wider a layer is inside.'
                                maximum: 256
                                minimum: 1
                                type: integer
                              kernelSize:
                                description: 'For mobilenet: the side of the depthwise kernel.'
                                enum:
                                - 3
                                - 5
                                - 7
                                type: integer
                            required:
                            - layers
                            type: object
                          maxItems: 8
                          minItems: 1
                          type: array
                        variables:
                          description: 'For any other family: the value of each variable, by name.'
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .blocks
                        message: give either blocks or variables
                        rule: has(self.blocks) != has(self.variables)
                    int8:
                      description: Also export the model in int8. maxLatency, maxBytes and maxMemory then apply to that file.
                      type: boolean
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .candidate
                    message: give either candidate, or a pick with its limits
                    rule: '!has(self.candidate) || !(has(self.pick) || has(self.maxFlops) || has(self.maxParameters) || has(self.maxLatency)
                      || has(self.maxBytes) || has(self.maxMemory) || has(self.minAccuracy))'
                  - fieldPath: .architecture
                    message: give either architecture, or candidate, or a pick with its limits
                    rule: '!has(self.architecture) || !(has(self.candidate) || has(self.pick) || has(self.maxFlops) || has(self.maxParameters)
                      || has(self.maxLatency) || has(self.maxBytes) || has(self.maxMemory) || has(self.minAccuracy))'
                maxItems: 16
                type: array
              finalTraining:
                description: How those are trained further, on training and validation images. A change trains them again.
                properties:
                  recipe:
                    description: fast continues the candidate's weights. paper trains from nothing. By default the candidates'
                      recipe, and always fast for pretrained.
                    enum:
                    - fast
                    - paper
                    type: string
                  epochs:
                    description: For paper, 300 by default. For fast, three times the candidates' from scratch and twice for
                      pretrained, or up to double that if a time limit leaves room.
                    maximum: 10000
                    minimum: 1
                    type: integer
                  batchSize:
                    description: Images per step. By default 128 for paper, and the candidates' for fast.
                    maximum: 65536
                    minimum: 2
                    type: integer
                  learningRate:
                    description: 'For paper: SGD''s first rate, 0.1 by default, divided by 10 after a half and three quarters
                      of the steps. For fast: the peak rate, by default the candidates''. A pretrained pick goes on at a third
                      of their default.'
                    exclusiveMinimum: true
                    type: number
                    minimum: 0
                  augmentation:
                    description: 'By default the candidates''. For paper, if either section says `recipe: paper`, by default
                      crop.'
                    enum:
                    - none
                    - flip
                    - crop
                    - cropFlip
                    - cropErase
                    - cropFlipErase
                    type: string
                type: object
                default: {}
              parallelism:
                default: 4
                description: The most Jobs at once.
                maximum: 256
                minimum: 1
                type: integer
              timeLimit:
                description: The clock time for the search and its models, such as 15m. Time queued or suspended is not counted.
                  Raise it to go on.
                pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?[hms]){1,3}$
                type: string
              maxGpuHours:
                description: Once its candidates have held GPUs this long, the search ends with the front it has. Models still
                  train.
                exclusiveMinimum: true
                type: number
                minimum: 0
              maxFailures:
                default: 10
                description: The search fails when this many candidates have. Raise it to go on.
                minimum: 1
                type: integer
              suspend:
                default: false
                description: Stops every Job at a checkpoint and frees its GPU, until set back to false.
                type: boolean
              trainer:
                properties:
                  image:
                    description: Replaces the chart's trainer image. Results of different images are cached apart.
                    maxLength: 512
                    minLength: 1
                    type: string
                  resources:
                    properties:
                      requests:
                        additionalProperties:
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([mkMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the scheduler reserves. By default cpu 1 and memory 4Gi. A dataset of over 1Gi adds
                          the ephemeral-storage that it needs, unless Kueue manages the Job.
                        type: object
                      limits:
                        additionalProperties:
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([mkMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the pod may not exceed. By default memory 16Gi.
                        type: object
                    type: object
                    default: {}
                    description: Naming a resource under either requests or limits replaces both of its defaults.
                  gpuResource:
                    description: What a GPU is requested as, such as nvidia.com/mig-1g.10gb or amd.com/gpu. By default nvidia.com/gpu.
                    maxLength: 253
                    type: string
                  nodeSelector:
                    additionalProperties:
                      type: string
                    default: {}
                    description: As in a pod. Unless gpus is 0, it applies only to the Jobs that hold a GPU.
                    type: object
                  cpuNodeSelector:
                    additionalProperties:
                      type: string
                    description: The node selector of the other Jobs, such as those that prepare images and publish models.
                    type: object
                  tolerations:
                    default: []
                    description: As in a pod. A pod with a GPU also tolerates its vendor's taint, such as nvidia.com/gpu.
                    items:
                      properties:
                        key:
                          description: The taint's key; all keys if left out.
                          type: string
                        operator:
                          description: Whether the value must match.
                          enum:
                          - Exists
                          - Equal
                          type: string
                        value:
                          description: The taint's value.
                          type: string
                        effect:
                          description: The taint's effect; all effects if left out.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                        tolerationSeconds:
                          description: How long a NoExecute taint is tolerated.
                          type: integer
                      type: object
                    type: array
                  affinity:
                    description: As in a pod. Its nodeAffinity applies where nodeSelector does.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  labels:
                    additionalProperties:
                      type: string
                    default: {}
                    description: Added to each Job and its pods; for example, Kueue's queue name.
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    default: {}
                    description: Added to each Job and its pods.
                    maxProperties: 64
                    type: object
                  env:
                    default: []
                    description: Added to the trainer's environment.
                    items:
                      properties:
                        name:
                          description: The variable's name.
                          minLength: 1
                          type: string
                        value:
                          description: Its value.
                          type: string
                        valueFrom:
                          description: Where its value comes from, as in a pod.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  priorityClassName:
                    description: As in a pod.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  runtimeClassName:
                    description: As in a pod. One that is named for the GPU's vendor, such as nvidia, applies where nodeSelector
                      does.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  serviceAccountName:
                    description: As in a pod. Its API token is not mounted.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  imagePullSecrets:
                    default: []
                    description: As in a pod, and in addition to the chart's.
                    items:
                      properties:
                        name:
                          description: A Secret in the resource's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  gpus:
                    default: 1
                    description: 'GPUs per training: 1, or 0 to train on CPUs.'
                    maximum: 1
                    minimum: 0
                    type: integer
                  device:
                    default: auto
                    description: With auto, a training that was given a GPU uses it or fails. With cpu, it leaves the GPU
                      idle.
                    enum:
                    - auto
                    - cpu
                    type: string
                  stallSeconds:
                    default: 1800
                    description: A running trainer that makes no progress in a whole period of this length fails. Queueing
                      is not counted.
                    maximum: 604800
                    minimum: 30
                    type: integer
                type: object
                x-kubernetes-validations:
                - fieldPath: .gpuResource
                  message: must be a resource's whole name, such as amd.com/gpu
                  rule: '!has(self.gpuResource) || self.gpuResource.matches(''^[a-z0-9.-]+/[A-Za-z0-9._-]+$'')'
                - fieldPath: .annotations
                  message: may not change the AppArmor profile
                  rule: '!has(self.annotations) || self.annotations.all(key, !key.startsWith(''container.apparmor.security.beta.kubernetes.io/''))'
                default:
                  resources: {}
                  nodeSelector: {}
                  tolerations: []
                  labels: {}
                  annotations: {}
                  env: []
                  imagePullSecrets: []
                  gpus: 1
                  device: auto
                  stallSeconds: 1800
                description: The trainer's pods. A change applies to waiting and later Jobs; running ones finish as they are.
            required:
            - dataset
            type: object
            x-kubernetes-validations:
            - fieldPath: .models
              message: names must be unique
              rule: '!has(self.models) || self.models.all(a, self.models.exists_one(b, a.name == b.name))'
            - fieldPath: .search
              message: 'space.maxLatency needs search.cost: latency'
              rule: self.search.cost == 'latency' || !has(self.space.maxLatency)
            - fieldPath: .dataset
              message: cannot be changed; apply it as a new resource
              rule: has(self.dataset) == has(oldSelf.dataset) && (!has(self.dataset) || self.dataset == oldSelf.dataset)
            - fieldPath: .startFrom
              message: cannot be changed; apply it as a new resource
              rule: has(self.startFrom) == has(oldSelf.startFrom) && (!has(self.startFrom) || self.startFrom == oldSelf.startFrom)
            - fieldPath: .space
              message: cannot be changed; apply it as a new resource
              rule: has(self.space) == has(oldSelf.space) && (!has(self.space) || self.space == oldSelf.space)
            - fieldPath: .training
              message: cannot be changed; apply it as a new resource
              rule: has(self.training) == has(oldSelf.training) && (!has(self.training) || self.training == oldSelf.training)
            - fieldPath: .startFrom
              message: must be the name or UID of an ArchitectureSearch
              rule: '!has(self.startFrom) || self.startFrom.matches(''^[a-z0-9][-.a-z0-9]*$'')'
            - fieldPath: .models
              message: an architecture has blocks for a family of densenet, resnet, mobilenet, and variables for any other;
                check space.family
              rule: '!has(self.models) || self.models.all(m, !has(m.architecture) || has(m.architecture.blocks) == ((has(self.space.family)
                ? self.space.family : (has(self.space.blocks) ? ''densenet'' : ''pretrained'')) in [''densenet'', ''resnet'',
                ''mobilenet'']))'
            - fieldPath: .models
              message: each densenet block takes exactly layers, growthRate
              rule: '(has(self.space.family) ? self.space.family : (has(self.space.blocks) ? ''densenet'' : ''pretrained''))
                != ''densenet'' || (!has(self.models) || self.models.all(m, !has(m.architecture) || !has(m.architecture.blocks)
                || m.architecture.blocks.all(b, has(b.layers) && has(b.growthRate) && !has(b.width) && !has(b.expansion) &&
                !has(b.kernelSize))))'
            - fieldPath: .models
              message: each resnet block takes exactly layers, width
              rule: '(has(self.space.family) ? self.space.family : (has(self.space.blocks) ? ''densenet'' : ''pretrained''))
                != ''resnet'' || (!has(self.models) || self.models.all(m, !has(m.architecture) || !has(m.architecture.blocks)
                || m.architecture.blocks.all(b, has(b.layers) && !has(b.growthRate) && has(b.width) && !has(b.expansion) &&
                !has(b.kernelSize))))'
            - fieldPath: .models
              message: each mobilenet block takes exactly layers, width, expansion, kernelSize
              rule: '(has(self.space.family) ? self.space.family : (has(self.space.blocks) ? ''densenet'' : ''pretrained''))
                != ''mobilenet'' || (!has(self.models) || self.models.all(m, !has(m.architecture) || !has(m.architecture.blocks)
                || m.architecture.blocks.all(b, has(b.layers) && !has(b.growthRate) && has(b.width) && has(b.expansion) &&
                has(b.kernelSize))))'
            - fieldPath: .dataset
              message: unlabelled is only for a family of pretrained
              rule: '!has(self.dataset.unlabelled) || (has(self.space.family) ? self.space.family : (has(self.space.blocks)
                ? ''densenet'' : ''pretrained'')) == ''pretrained'''
          status:
            description: How far it has come.
            properties:
              phase:
                enum:
                - Pending
                - Preparing
                - Searching
                - TrainingModels
                - Training
                - Suspended
                - Succeeded
                - Failed
                type: string
                description: Where it stands.
              reason:
                description: Why it is waiting, or why it ended.
                type: string
              message:
                description: The details of that reason.
                type: string
              running:
                description: Jobs that are running.
                type: integer
              waiting:
                description: Jobs that have yet to start.
                type: integer
              gpuHours:
                description: How long its Jobs have held GPUs, those that are running included.
                type: number
              conditions:
                description: Succeeded, Failed and Progressing; Ready, Reconciling and Stalled, which tools such as Flux read;
                  and, for a search, BeatsBaseline.
                items:
                  properties:
                    reason:
                      description: A CamelCase name, listed on the troubleshooting page.
                      type: string
                    message:
                      description: The details.
                      type: string
                    type:
                      description: What the condition is about.
                      enum:
                      - Succeeded
                      - Failed
                      - Progressing
                      - Ready
                      - Reconciling
                      - Stalled
                      - BeatsBaseline
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    observedGeneration:
                      description: The metadata.generation that it describes.
                      type: integer
                    lastTransitionTime:
                      description: When its status last changed.
                      format: date-time
                      type: string
                  required:
                  - reason
                  - message
                  - type
                  - status
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
              observedGeneration:
                description: The metadata.generation that this status describes.
                type: integer
              generation:
                description: The swarm's current generation, counted from 1.
                type: integer
              trained:
                description: Candidates that this search trained.
                type: integer
              cached:
                description: Candidates whose result was already in the bucket.
                type: integer
              failed:
                description: Candidates that gave no result.
                type: integer
              done:
                description: Trainings that have ended, final models included.
                type: integer
              total:
                description: Trainings expected in all. Under a limit on time or GPU-hours, it is an estimate.
                type: integer
              progress:
                description: Those two, as 3/8.
                type: string
              secondsSpent:
                description: The time that counts toward timeLimit or, without one, from the first task's start to the latest
                  end.
                type: integer
              timeLeft:
                description: Until estimatedFinish.
                type: string
              projectedGpuHours:
                description: What gpuHours should come to.
                type: number
              advice:
                description: Signs that a wider space or longer training would find a better network.
                items:
                  type: string
                type: array
              frontSize:
                description: Networks on the front.
                type: integer
              bestAccuracy:
                description: The best validation accuracy so far.
                type: number
              hypervolume:
                description: The front's validation accuracy averaged over cost budgets, spread evenly in log scale across
                  the space.
                type: number
              estimatedFinish:
                description: When the last model should be ready, at the pace so far.
                format: date-time
                type: string
              dataset:
                description: The prepared images.
                properties:
                  classes:
                    description: How many classes there are.
                    type: integer
                  images:
                    description: Usable images in all splits.
                    type: integer
                  imageSize:
                    description: The side of the square that they were fitted to.
                    type: integer
                  skipped:
                    description: Files that could not be used.
                    type: integer
                  skippedFiles:
                    description: The first ten of those, with the cause.
                    items:
                      type: string
                    type: array
                  notes:
                    description: What else deserves a look, such as copies of one image in two of the given splits.
                    items:
                      type: string
                    type: array
                  scenes:
                    description: How many separate scenes they show. Shots of one thing on one occasion count once.
                    type: integer
                  metric:
                    description: What every accuracy of this search means.
                    enum:
                    - accuracy
                    - balancedAccuracy
                    - meanAveragePrecision
                    type: string
                  baselineAccuracy:
                    description: The validation accuracy of always answering the most common class. For meanAveragePrecision,
                      it is the classes' mean prevalence.
                    type: number
                required:
                - classes
                - images
                - imageSize
                - skipped
                - skippedFiles
                - notes
                - baselineAccuracy
                type: object
              latency:
                description: How good the predictor is, if networks were timed.
                properties:
                  medianError:
                    description: The median relative error, with each network predicted by a fit that left it out.
                    type: number
                  rankCorrelation:
                    description: Spearman's, between those predictions and the timings.
                    type: number
                  processor:
                    description: What the networks were timed on.
                    type: string
                  networks:
                    description: How many were timed.
                    type: integer
                  flopsOnly:
                    description: The same figures for a straight line in FLOPs.
                    properties:
                      medianError:
                        description: The median relative error, with each network predicted by a fit that left it out.
                        type: number
                      rankCorrelation:
                        description: Spearman's, between those predictions and the timings.
                        type: number
                    required:
                    - medianError
                    - rankCorrelation
                    type: object
                required:
                - medianError
                - rankCorrelation
                - processor
                - networks
                - flopsOnly
                type: object
              front:
                description: Networks that no other beats on both accuracy and cost, cheapest first; thinned evenly past 64.
                items:
                  description: A network on the front.
                  properties:
                    id:
                      description: What `candidate` in spec.models takes.
                      type: string
                    architecture:
                      description: The network's shape.
                      properties:
                        blocks:
                          description: 'For a family of blocks: from input to output. Each after the first works on images
                            of half the side.'
                          items:
                            description: One block of a DenseNet, ResNet or MobileNet.
                            properties:
                              layers:
                                description: Dense layers, residual blocks or inverted residual blocks, by family.
                                maximum: 256
                                minimum: 1
                                type: integer
                              growthRate:
                                description: 'For densenet: channels that each layer adds.'
                                maximum: 256
                                minimum: 1
                                type: integer
                              width:
                                description: 'For resnet and mobilenet: channels.'
                                maximum: 2048
                                minimum: 1
                                type: integer
                              expansion:
                                description: 'For mobilenet: how many times wider a layer is inside.'
                                maximum: 256
                                minimum: 1
                                type: integer
                              kernelSize:
                                description: 'For mobilenet: the side of the depthwise kernel.'
                                enum:
                                - 3
                                - 5
                                - 7
                                type: integer
                            required:
                            - layers
                            type: object
                          maxItems: 8
                          minItems: 1
                          type: array
                        variables:
                          description: 'For any other family: the value of each variable, by name.'
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .blocks
                        message: give either blocks or variables
                        rule: has(self.blocks) != has(self.variables)
                    accuracy:
                      description: Validation accuracy. It is optimistic, because the search selected on it.
                      type: number
                    flops:
                      description: Multiply-adds per image.
                      type: integer
                    parameters:
                      description: Trainable weights.
                      type: integer
                    latencyMs:
                      description: Predicted milliseconds per image, if the cost is latency or a pick has a cap on latency,
                        bytes or memory. A network that is far over every cap has none.
                      type: number
                    megabytes:
                      description: The predicted size of its float file.
                      type: number
                    int8LatencyMs:
                      description: Predicted milliseconds in int8, if such a pick asks for int8.
                      type: number
                    epochs:
                      description: Epochs trained.
                      type: integer
                    trainSeconds:
                      description: From building the network to the last validation.
                      type: number
                    image:
                      description: The trainer image that gave this result, if the search's results come from more than one.
                      type: string
                    shortlisted:
                      description: Whether the epsilon shortlist holds it.
                      type: boolean
                  required:
                  - id
                  - architecture
                  - accuracy
                  - flops
                  - parameters
                  - epochs
                  - trainSeconds
                  - shortlisted
                  type: object
                type: array
              failures:
                description: The last five failed candidates.
                items:
                  description: Why a candidate gave no result.
                  properties:
                    reason:
                      description: A CamelCase name, listed on the troubleshooting page.
                      type: string
                    message:
                      description: The details.
                      type: string
                    id:
                      description: The candidate.
                      type: string
                  required:
                  - reason
                  - message
                  - id
                  type: object
                type: array
              models:
                description: One entry for each of spec.models.
                items:
                  description: How one entry of spec.models stands.
                  properties:
                    name:
                      description: Its name in spec.models.
                      type: string
                    phase:
                      description: A pick is Pending until the search ends.
                      enum:
                      - Pending
                      - Training
                      - Ready
                      - Failed
                      type: string
                    architecture:
                      description: The shape that was picked.
                      properties:
                        blocks:
                          description: 'For a family of blocks: from input to output. Each after the first works on images
                            of half the side.'
                          items:
                            description: One block of a DenseNet, ResNet or MobileNet.
                            properties:
                              layers:
                                description: Dense layers, residual blocks or inverted residual blocks, by family.
                                maximum: 256
                                minimum: 1
                                type: integer
                              growthRate:
                                description: 'For densenet: channels that each layer adds.'
                                maximum: 256
                                minimum: 1
                                type: integer
                              width:
                                description: 'For resnet and mobilenet: channels.'
                                maximum: 2048
                                minimum: 1
                                type: integer
                              expansion:
                                description: 'For mobilenet: how many times wider a layer is inside.'
                                maximum: 256
                                minimum: 1
                                type: integer
                              kernelSize:
                                description: 'For mobilenet: the side of the depthwise kernel.'
                                enum:
                                - 3
                                - 5
                                - 7
                                type: integer
                            required:
                            - layers
                            type: object
                          maxItems: 8
                          minItems: 1
                          type: array
                        variables:
                          description: 'For any other family: the value of each variable, by name.'
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .blocks
                        message: give either blocks or variables
                        rule: has(self.blocks) != has(self.variables)
                    flops:
                      description: Multiply-adds per image.
                      type: integer
                    testAccuracy:
                      description: Accuracy on the test split, which nothing was chosen by.
                      type: number
                    latencyMs:
                      description: Measured milliseconds per image, if the search is timed or int8 was asked for. It is of
                        the int8 file, if any.
                      type: number
                    warning:
                      description: What is amiss with a model that is Ready, such as a test score far below its candidate's.
                      type: string
                    failure:
                      properties:
                        reason:
                          description: A CamelCase name, listed on the troubleshooting page.
                          type: string
                        message:
                          description: The details.
                          type: string
                      required:
                      - reason
                      - message
                      type: object
                      description: Why it failed.
                  required:
                  - name
                  - phase
                  type: object
                type: array
            type: object
            default:
              observedGeneration: -1
---
# Generated from operator/mocnn/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: federatedtrainings.mocnn.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: mocnn.io
  scope: Namespaced
  names:
    kind: FederatedTraining
    plural: federatedtrainings
    singular: federatedtraining
    shortNames:
    - fedtrain
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Round
      type: integer
      jsonPath: .status.round
    - name: Sites
      type: integer
      jsonPath: .status.sitesReporting
    - name: Metric
      type: string
      jsonPath: .status.metric
    - name: Validation
      type: number
      jsonPath: .status.validation
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Waiting
      type: integer
      jsonPath: .status.waiting
      priority: 1
    - name: GPU-Hours
      type: number
      jsonPath: .status.gpuHours
      priority: 1
    - name: Best-Round
      type: integer
      jsonPath: .status.bestRound
      priority: 1
    - name: Test
      type: number
      jsonPath: .status.test
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: Trains one model across sites that can't share their data, and tunes its hyperparameters as it goes.
        required:
        - spec
        properties:
          spec:
            description: What to do, and how.
            properties:
              sites:
                description: Who takes part. Only their trainer can be changed.
                items:
                  description: One holder of data.
                  properties:
                    name:
                      description: What status and the report call it.
                      maxLength: 32
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    dataset:
                      description: Its own data, which only its own pod reads. For a unet, NIfTI volumes in imagesTr/ and
                        labelsTr/.
                      properties:
                        source:
                          description: s3://BUCKET/PATH, pvc://CLAIM/PATH, builtin:digits|cifar10|cifar100|fashion-mnist or,
                            for `mocnn run`, a path relative to the manifest. It names a folder, or a zip or tar file.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        secretName:
                          description: A Secret with the endpoint and key for an s3:// source, if they differ from mocnn-storage's.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        imageSize:
                          description: The side of the square that images are fitted to. In a pretrained search it is by default
                            their usual long side, up to the largest resolution. Otherwise it is their own if all share one
                            up to 64, or else 64. In a federation, the model decides it.
                          maximum: 512
                          minimum: 4
                          type: integer
                        validationFraction:
                          default: 0.2
                          description: The share, of what the test split leaves, that scores candidates. Unused if the data
                            has a validation split.
                          exclusiveMinimum: true
                          maximum: 0.5
                          type: number
                          minimum: 0
                        testFraction:
                          default: 0.1
                          description: The share held out to score final models. Unused if the data has a test split.
                          exclusiveMinimum: true
                          maximum: 0.5
                          type: number
                          minimum: 0
                        table:
                          description: The table that holds the labels. For several, a pattern such as `*/meta.csv`, or names
                            with bars between them. By default it is found.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        sideTable:
                          description: More tables, named in the same way, that give splits and groups, and the class of any
                            image that has none. By default they are found.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        fileColumn:
                          description: The table's column that names the image.
                          maxLength: 256
                          minLength: 1
                          type: string
                        labelColumn:
                          description: The table's column that holds the class.
                          maxLength: 256
                          minLength: 1
                          type: string
                        multiLabel:
                          description: Whether an image has any number of classes, which a federation refuses. By default
                            it has one, unless a table can mean nothing else.
                          type: boolean
                        labelSeparator:
                          description: What parts the classes in one cell of a multi-label table. By default it is found.
                          maxLength: 256
                          minLength: 1
                          type: string
                        groupColumn:
                          description: Images that share a value in this column, such as a patient's, stay on one side of
                            each split.
                          maxLength: 256
                          minLength: 1
                          type: string
                        splitColumn:
                          description: 'The table''s column that holds the split: `train`, `val` or `test`, or true and false
                            as under `is_valid`.'
                          maxLength: 256
                          minLength: 1
                          type: string
                        classFromName:
                          description: A regular expression whose first group finds the class in a file's name.
                          maxLength: 256
                          minLength: 1
                          type: string
                        classFolder:
                          description: The level of the folders that name the classes. Those directly in the source are at
                            1.
                          maximum: 100
                          minimum: 1
                          type: integer
                        exclude:
                          description: Patterns, such as `*.png` or `extra/`, of files and folders to leave out.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 1000
                          type: array
                        excludeLabels:
                          description: Classes to leave out. Their images go too, unless the dataset is multi-label.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 1000
                          type: array
                        groupByFolder:
                          description: Whether the images in each subfolder stay on one side of each split. By default they
                            do in a class that has five subfolders or more.
                          type: boolean
                      required:
                      - source
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .table
                        message: give at most one of table, classFromName and classFolder
                        rule: '[has(self.table), has(self.classFromName), has(self.classFolder)].filter(given, given).size()
                          <= 1'
                      - fieldPath: .source
                        message: must be s3://BUCKET/PATH, pvc://CLAIM/PATH or builtin:digits|cifar10|cifar100|fashion-mnist
                        rule: self.source.matches('^(builtin:(digits|cifar10|cifar100|fashion-mnist)|s3://[a-z0-9][-.a-z0-9]+(/.*)?|pvc://[a-z0-9][-.a-z0-9]*(/.*)?)$')
                    external:
                      default: false
                      description: It gets no Job, and joins from outside the cluster with `mocnn site`.
                      type: boolean
                    trainer:
                      description: Where its pod runs. Each field given here replaces that of spec.trainer, and an empty one
                        clears it.
                      properties:
                        image:
                          description: Replaces the chart's trainer image. Results of different images are cached apart.
                          maxLength: 512
                          minLength: 1
                          type: string
                        resources:
                          properties:
                            requests:
                              additionalProperties:
                                pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([mkMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
                                x-kubernetes-int-or-string: true
                              default: {}
                              description: What the scheduler reserves. By default cpu 1 and memory 4Gi. A dataset of over
                                1Gi adds the ephemeral-storage that it needs, unless Kueue manages the Job.
                              type: object
                            limits:
                              additionalProperties:
                                pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([mkMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
                                x-kubernetes-int-or-string: true
                              default: {}
                              description: What the pod may not exceed. By default memory 16Gi.
                              type: object
                          type: object
                          description: Naming a resource under either requests or limits replaces both of its defaults.
                        gpuResource:
                          description: What a GPU is requested as, such as nvidia.com/mig-1g.10gb or amd.com/gpu. By default
                            nvidia.com/gpu.
                          maxLength: 253
                          type: string
                        nodeSelector:
                          additionalProperties:
                            type: string
                          description: As in a pod. Unless gpus is 0, it applies only to the Jobs that hold a GPU.
                          type: object
                        cpuNodeSelector:
                          additionalProperties:
                            type: string
                          description: The node selector of the other Jobs, such as those that prepare images and publish
                            models.
                          type: object
                        tolerations:
                          description: As in a pod. A pod with a GPU also tolerates its vendor's taint, such as nvidia.com/gpu.
                          items:
                            properties:
                              key:
                                description: The taint's key; all keys if left out.
                                type: string
                              operator:
                                description: Whether the value must match.
                                enum:
                                - Exists
                                - Equal
                                type: string
                              value:
                                description: The taint's value.
                                type: string
                              effect:
                                description: The taint's effect; all effects if left out.
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              tolerationSeconds:
                                description: How long a NoExecute taint is tolerated.
                                type: integer
                            type: object
                          type: array
                        affinity:
                          description: As in a pod. Its nodeAffinity applies where nodeSelector does.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        labels:
                          additionalProperties:
                            type: string
                          description: Added to each Job and its pods; for example, Kueue's queue name.
                          type: object
                        annotations:
                          additionalProperties:
                            type: string
                          description: Added to each Job and its pods.
                          maxProperties: 64
                          type: object
                        env:
                          description: Added to the trainer's environment.
                          items:
                            properties:
                              name:
                                description: The variable's name.
                                minLength: 1
                                type: string
                              value:
                                description: Its value.
                                type: string
                              valueFrom:
                                description: Where its value comes from, as in a pod.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - name
                            type: object
                          type: array
                        priorityClassName:
                          description: As in a pod.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        runtimeClassName:
                          description: As in a pod. One that is named for the GPU's vendor, such as nvidia, applies where
                            nodeSelector does.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        serviceAccountName:
                          description: As in a pod. Its API token is not mounted.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        imagePullSecrets:
                          description: As in a pod, and in addition to the chart's.
                          items:
                            properties:
                              name:
                                description: A Secret in the resource's namespace.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                        gpus:
                          description: As in spec.trainer.
                          maximum: 1
                          minimum: 0
                          type: integer
                        device:
                          description: As in spec.trainer.
                          enum:
                          - auto
                          - cpu
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .gpuResource
                        message: must be a resource's whole name, such as amd.com/gpu
                        rule: '!has(self.gpuResource) || self.gpuResource.matches(''^[a-z0-9.-]+/[A-Za-z0-9._-]+$'')'
                      - fieldPath: .annotations
                        message: may not change the AppArmor profile
                        rule: '!has(self.annotations) || self.annotations.all(key, !key.startsWith(''container.apparmor.security.beta.kubernetes.io/''))'
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .dataset
                    message: 'give either dataset, or external: true'
                    rule: has(self.dataset) != self.external
                  - fieldPath: .dataset
                    message: a federation gives each image one class, so it can't take multiLabel or labelSeparator
                    rule: '!has(self.dataset) || !has(self.dataset.labelSeparator) && (!has(self.dataset.multiLabel) || !self.dataset.multiLabel)'
                maxItems: 32
                minItems: 1
                type: array
              simulation:
                properties:
                  dataset:
                    description: The data to deal out. Every site reads all of it, and keeps its share.
                    properties:
                      source:
                        description: s3://BUCKET/PATH, pvc://CLAIM/PATH, builtin:digits|cifar10|cifar100|fashion-mnist or,
                          for `mocnn run`, a path relative to the manifest. It names a folder, or a zip or tar file.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      secretName:
                        description: A Secret with the endpoint and key for an s3:// source, if they differ from mocnn-storage's.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      imageSize:
                        description: The side of the square that images are fitted to. In a pretrained search it is by default
                          their usual long side, up to the largest resolution. Otherwise it is their own if all share one
                          up to 64, or else 64. In a federation, the model decides it.
                        maximum: 512
                        minimum: 4
                        type: integer
                      validationFraction:
                        default: 0.2
                        description: The share, of what the test split leaves, that scores candidates. Unused if the data
                          has a validation split.
                        exclusiveMinimum: true
                        maximum: 0.5
                        type: number
                        minimum: 0
                      testFraction:
                        default: 0.1
                        description: The share held out to score final models. Unused if the data has a test split.
                        exclusiveMinimum: true
                        maximum: 0.5
                        type: number
                        minimum: 0
                      table:
                        description: The table that holds the labels. For several, a pattern such as `*/meta.csv`, or names
                          with bars between them. By default it is found.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      sideTable:
                        description: More tables, named in the same way, that give splits and groups, and the class of any
                          image that has none. By default they are found.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      fileColumn:
                        description: The table's column that names the image.
                        maxLength: 256
                        minLength: 1
                        type: string
                      labelColumn:
                        description: The table's column that holds the class.
                        maxLength: 256
                        minLength: 1
                        type: string
                      multiLabel:
                        description: Whether an image has any number of classes, which a federation refuses. By default it
                          has one, unless a table can mean nothing else.
                        type: boolean
                      labelSeparator:
                        description: What parts the classes in one cell of a multi-label table. By default it is found.
                        maxLength: 256
                        minLength: 1
                        type: string
                      groupColumn:
                        description: Images that share a value in this column, such as a patient's, stay on one side of each
                          split.
                        maxLength: 256
                        minLength: 1
                        type: string
                      splitColumn:
                        description: 'The table''s column that holds the split: `train`, `val` or `test`, or true and false
                          as under `is_valid`.'
                        maxLength: 256
                        minLength: 1
                        type: string
                      classFromName:
                        description: A regular expression whose first group finds the class in a file's name.
                        maxLength: 256
                        minLength: 1
                        type: string
                      classFolder:
                        description: The level of the folders that name the classes. Those directly in the source are at 1.
                        maximum: 100
                        minimum: 1
                        type: integer
                      exclude:
                        description: Patterns, such as `*.png` or `extra/`, of files and folders to leave out.
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 1000
                        type: array
                      excludeLabels:
                        description: Classes to leave out. Their images go too, unless the dataset is multi-label.
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 1000
                        type: array
                      groupByFolder:
                        description: Whether the images in each subfolder stay on one side of each split. By default they
                          do in a class that has five subfolders or more.
                        type: boolean
                    required:
                    - source
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .table
                      message: give at most one of table, classFromName and classFolder
                      rule: '[has(self.table), has(self.classFromName), has(self.classFolder)].filter(given, given).size()
                        <= 1'
                    - fieldPath: .source
                      message: must be s3://BUCKET/PATH, pvc://CLAIM/PATH or builtin:digits|cifar10|cifar100|fashion-mnist
                      rule: self.source.matches('^(builtin:(digits|cifar10|cifar100|fashion-mnist)|s3://[a-z0-9][-.a-z0-9]+(/.*)?|pvc://[a-z0-9][-.a-z0-9]*(/.*)?)$')
                  sites:
                    default: 8
                    description: How many sites, named site-1 and so on.
                    maximum: 32
                    minimum: 1
                    type: integer
                  alpha:
                    default: 0.5
                    description: Each class is shared out by a draw from Dirichlet(alpha). The smaller, the more the sites
                      differ.
                    maximum: 1000000.0
                    minimum: 0.01
                    type: number
                  shuffledSites:
                    default: 0
                    description: The first so many sites train on shuffled labels, to see what a bad site does.
                    maximum: 32
                    minimum: 0
                    type: integer
                required:
                - dataset
                type: object
                x-kubernetes-validations:
                - fieldPath: .dataset
                  message: a federation gives each image one class, so it can't take multiLabel or labelSeparator
                  rule: '!has(self.dataset) || !has(self.dataset.labelSeparator) && (!has(self.dataset.multiLabel) || !self.dataset.multiLabel)'
                description: 'In place of sites: one dataset, split for an experiment. Cannot be changed.'
              model:
                properties:
                  family:
                    description: vgg9 unless fromSearch is given. unet segments 3D volumes; the others classify images.
                    enum:
                    - pretrained
                    - densenet
                    - resnet
                    - mobilenet
                    - custom
                    - vgg9
                    - unet
                    type: string
                  blocks:
                    description: The shape of a densenet, resnet or mobilenet.
                    items:
                      description: One block of a DenseNet, ResNet or MobileNet.
                      properties:
                        layers:
                          description: Dense layers, residual blocks or inverted residual blocks, by family.
                          maximum: 256
                          minimum: 1
                          type: integer
                        growthRate:
                          description: 'For densenet: channels that each layer adds.'
                          maximum: 256
                          minimum: 1
                          type: integer
                        width:
                          description: 'For resnet and mobilenet: channels.'
                          maximum: 2048
                          minimum: 1
                          type: integer
                        expansion:
                          description: 'For mobilenet: how many times wider a layer is inside.'
                          maximum: 256
                          minimum: 1
                          type: integer
                        kernelSize:
                          description: 'For mobilenet: the side of the depthwise kernel.'
                          enum:
                          - 3
                          - 5
                          - 7
                          type: integer
                      required:
                      - layers
                      type: object
                    maxItems: 8
                    minItems: 1
                    type: array
                  model:
                    description: 'For custom: the function that builds the network, as in a search''s space.'
                    maxLength: 1024
                    type: string
                  variables:
                    description: 'For a family without blocks: the value of each variable, by name.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  fromSearch:
                    properties:
                      pick:
                        description: Choose from the front once the search ends; mostAccurate unless a network is named.
                        enum:
                        - mostAccurate
                        - knee
                        - cheapest
                        type: string
                      maxFlops:
                        description: Pick only among networks that cost at most this.
                        minimum: 0
                        pattern: ^([1-9][0-9]{0,14}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})[kKMGT]?$
                        x-kubernetes-int-or-string: true
                      maxParameters:
                        description: Pick only among networks with at most this many weights, such as 500K.
                        minimum: 0
                        pattern: ^([1-9][0-9]{0,14}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})[kKMGT]?$
                        x-kubernetes-int-or-string: true
                      maxLatency:
                        description: Pick only among networks whose file takes at most this for one image, such as 5ms. See
                          spec.latency.
                        maximum: 99999
                        minimum: 1
                        pattern: ^([1-9][0-9]{0,4}(\.[0-9]{1,3})?|0\.[0-9]{0,2}[1-9][0-9]{0,2})(us|ms|s)?$
                        x-kubernetes-int-or-string: true
                      maxBytes:
                        description: Pick only among networks whose file has at most this many bytes, such as 300K. K is a
                          thousand.
                        minimum: 0
                        pattern: ^([1-9][0-9]{0,14}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})[kKMGT]?$
                        x-kubernetes-int-or-string: true
                      maxMemory:
                        description: Pick only among networks whose activations take at most this many bytes at once, such
                          as 256K.
                        minimum: 0
                        pattern: ^([1-9][0-9]{0,14}(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})[kKMGT]?$
                        x-kubernetes-int-or-string: true
                      minAccuracy:
                        description: Pick only among networks with at least this validation accuracy, as a fraction.
                        maximum: 1
                        minimum: 0
                        type: number
                      candidate:
                        description: The id of a candidate of the search.
                        maxLength: 63
                        minLength: 1
                        type: string
                      name:
                        description: An ArchitectureSearch in this namespace or, for `mocnn run`, this output folder. It is
                          waited for.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .candidate
                      message: give either candidate, or a pick with its limits
                      rule: '!has(self.candidate) || !(has(self.pick) || has(self.maxFlops) || has(self.maxParameters) ||
                        has(self.maxLatency) || has(self.maxBytes) || has(self.maxMemory) || has(self.minAccuracy))'
                    description: Take the network from a finished search.
                  imageSize:
                    description: The side that every site fits its images to. By default the search's, a pretrained network's
                      resolution or else 128, or the largest that a site arrives at.
                    maximum: 512
                    minimum: 4
                    type: integer
                  patchSize:
                    description: 'For a unet: three multiples of 16. By default what fits a typical volume, from 32 to 96.'
                    items:
                      maximum: 512
                      minimum: 32
                      multipleOf: 16
                      type: integer
                    maxItems: 3
                    minItems: 3
                    type: array
                type: object
                x-kubernetes-validations:
                - fieldPath: .fromSearch
                  message: give either fromSearch or family
                  rule: '!has(self.fromSearch) || !has(self.family)'
                - fieldPath: .model
                  message: must be FILE.py:FUNCTION or PACKAGE.MODULE:FUNCTION
                  rule: '!has(self.model) || self.model.matches(''^.+:[A-Za-z_][A-Za-z0-9_]*$'')'
                - fieldPath: .blocks
                  message: is only for a family of densenet, resnet, mobilenet
                  rule: '!has(self.blocks) || (has(self.family) ? self.family : '''') in [''densenet'', ''resnet'', ''mobilenet'']'
                - fieldPath: .blocks
                  message: must be given for a family of densenet, resnet, mobilenet
                  rule: 'has(self.blocks) || !((has(self.family) ? self.family : '''') in [''densenet'', ''resnet'', ''mobilenet''])'
                - fieldPath: .model
                  message: is only for a family of custom
                  rule: '!has(self.model) || (has(self.family) ? self.family : '''') in [''custom'']'
                - fieldPath: .model
                  message: must be given for a family of custom
                  rule: 'has(self.model) || !((has(self.family) ? self.family : '''') in [''custom''])'
                - fieldPath: .variables
                  message: is only for a family of pretrained, custom
                  rule: '!has(self.variables) || (has(self.family) ? self.family : '''') in [''pretrained'', ''custom'']'
                - fieldPath: .patchSize
                  message: is only for a family of unet
                  rule: '!has(self.patchSize) || (has(self.family) ? self.family : '''') in [''unet'']'
                - fieldPath: .blocks
                  message: each densenet block takes exactly layers, growthRate
                  rule: '(has(self.family) ? self.family : '''') != ''densenet'' || (!has(self.blocks) || self.blocks.all(b,
                    has(b.layers) && has(b.growthRate) && !has(b.width) && !has(b.expansion) && !has(b.kernelSize)))'
                - fieldPath: .blocks
                  message: each resnet block takes exactly layers, width
                  rule: '(has(self.family) ? self.family : '''') != ''resnet'' || (!has(self.blocks) || self.blocks.all(b,
                    has(b.layers) && !has(b.growthRate) && has(b.width) && !has(b.expansion) && !has(b.kernelSize)))'
                - fieldPath: .blocks
                  message: each mobilenet block takes exactly layers, width, expansion, kernelSize
                  rule: '(has(self.family) ? self.family : '''') != ''mobilenet'' || (!has(self.blocks) || self.blocks.all(b,
                    has(b.layers) && !has(b.growthRate) && has(b.width) && has(b.expansion) && has(b.kernelSize)))'
                default: {}
                description: The network to train. Cannot be changed.
              rounds:
                default: 50
                description: Rounds of local training and aggregation. Can be raised, even after the run has ended.
                maximum: 2000
                minimum: 1
                type: integer
              local:
                properties:
                  learningRate:
                    default: 0.05
                    description: Of Nesterov SGD with momentum 0.9. An agent starts from it. A pretrained network uses Adam,
                      at a share of this that falls from round to round.
                    exclusiveMinimum: true
                    type: number
                    minimum: 0
                  epochs:
                    default: 2
                    description: Passes over a site's training data in each round. For a unet, a pass takes one patch of each
                      volume.
                    exclusiveMinimum: true
                    maximum: 1000
                    type: number
                    minimum: 0
                  batchSize:
                    description: By default 64 images, 32 for a pretrained network, or 2 patches.
                    maximum: 65536
                    minimum: 2
                    type: integer
                  augmentation:
                    default: none
                    description: 'For images: crop shifts each by up to an eighth of its side; cropFlip also mirrors half
                      of them.'
                    enum:
                    - none
                    - flip
                    - crop
                    - cropFlip
                    - cropErase
                    - cropFlipErase
                    type: string
                  proximal:
                    default: 0
                    description: 'FedProx''s mu: how strongly a site''s weights are pulled toward the global ones.'
                    minimum: 0
                    type: number
                type: object
                default: {}
                description: How sites train. Cannot be changed.
              server:
                properties:
                  optimizer:
                    default: sgd
                    description: It takes the sites' weighted change as its negative gradient.
                    enum:
                    - sgd
                    - adam
                    type: string
                  learningRate:
                    description: By default 1 for sgd, which is plain averaging, and 0.01 for adam.
                    exclusiveMinimum: true
                    type: number
                    minimum: 0
                type: object
                default: {}
                description: How their changes are applied. Cannot be changed.
              tuning:
                properties:
                  agent:
                    default: continuous
                    description: What tunes the hyperparameters during the run. With none, they are spec.local's and spec.server's.
                    enum:
                    - none
                    - discrete
                    - continuous
                    - mlp
                    type: string
                  learningRate:
                    properties:
                      min:
                        description: The smallest value.
                        exclusiveMinimum: true
                        maximum: 1000
                        type: number
                        minimum: 0
                      max:
                        description: The largest value. The agent starts midway.
                        exclusiveMinimum: true
                        maximum: 1000
                        type: number
                        minimum: 0
                    required:
                    - min
                    - max
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .min
                      message: must not be above max
                      rule: self.min <= self.max
                    description: The sites' rate. By default two thirds to 1.5 times a centre, which starts at local.learningRate
                      and moves if that proves far too low or too high.
                  localEpochs:
                    properties:
                      min:
                        description: The smallest value.
                        exclusiveMinimum: true
                        maximum: 1000
                        type: number
                        minimum: 0
                      max:
                        description: The largest value. The agent starts midway.
                        exclusiveMinimum: true
                        maximum: 1000
                        type: number
                        minimum: 0
                    required:
                    - min
                    - max
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .min
                      message: must not be above max
                      rule: self.min <= self.max
                    description: By default half to twice local.epochs.
                  serverLearningRate:
                    properties:
                      min:
                        description: The smallest value.
                        exclusiveMinimum: true
                        maximum: 1000
                        type: number
                        minimum: 0
                      max:
                        description: The largest value. The agent starts midway.
                        exclusiveMinimum: true
                        maximum: 1000
                        type: number
                        minimum: 0
                    required:
                    - min
                    - max
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .min
                      message: must not be above max
                      rule: self.min <= self.max
                    description: By default one to two times server.learningRate, or 0.8 to 1.25 times for a pretrained network.
                  scores:
                    properties:
                      min:
                        description: The smallest value.
                        maximum: 100
                        minimum: -100
                        type: number
                      max:
                        description: The largest value. The agent starts midway.
                        maximum: 100
                        minimum: -100
                        type: number
                    required:
                    - min
                    - max
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .min
                      message: must not be above max
                      rule: self.min <= self.max
                    description: Of each site. By default -8 to 16.
                  weighting:
                    default: gate
                    description: A site's weight goes with its size times the sigmoid of its score, or is the softmax of the
                      scores alone.
                    enum:
                    - gate
                    - softmax
                    type: string
                  scale:
                    default: log
                    description: How rates and epochs are spread over their ranges.
                    enum:
                    - log
                    - linear
                    type: string
                  exploration:
                    default: 0.1
                    description: The policy's first deviation, as a share of each range.
                    exclusiveMinimum: true
                    maximum: 1
                    type: number
                    minimum: 0
                  agentLearningRate:
                    default: 0.03
                    description: About how far the policy moves in a round, as a share of each range. With 0 it never learns.
                    maximum: 1
                    minimum: 0
                    type: number
                  restraint:
                    default: 1
                    description: Each round, the policy falls back toward its start by this times agentLearningRate of the
                      way.
                    maximum: 1
                    minimum: 0
                    type: number
                  trials:
                    default: 4
                    description: Aggregations of the same updates that the sites validate each round. The best is kept.
                    maximum: 16
                    minimum: 1
                    type: integer
                  mixes:
                    description: How many of those trials weight the sites differently. By default at most two fewer than
                      there are updates, since more can be solved for one site's update. In a simulation, all of them.
                    maximum: 16
                    minimum: 1
                    type: integer
                type: object
                default: {}
                description: How those are tuned. Cannot be changed.
              seed:
                default: 0
                description: Seeds the network, the agent, the batches and a simulation's shares. Cannot be changed.
                maximum: 2147483647
                minimum: 0
                type: integer
              minSites:
                description: A round goes on without the others once this many have answered and the timeout has passed. By
                  default all.
                maximum: 32
                minimum: 1
                type: integer
              roundTimeoutSeconds:
                default: 600
                description: How long the other sites are waited for, after minSites have answered.
                maximum: 604800
                minimum: 1
                type: integer
              suspend:
                default: false
                description: Stops every Job and frees its GPU, until set back to false. The round under way is repeated.
                type: boolean
              trainer:
                properties:
                  image:
                    description: Replaces the chart's trainer image. Results of different images are cached apart.
                    maxLength: 512
                    minLength: 1
                    type: string
                  resources:
                    properties:
                      requests:
                        additionalProperties:
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([mkMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the scheduler reserves. By default cpu 1 and memory 4Gi. A dataset of over 1Gi adds
                          the ephemeral-storage that it needs, unless Kueue manages the Job.
                        type: object
                      limits:
                        additionalProperties:
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([mkMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the pod may not exceed. By default memory 16Gi.
                        type: object
                    type: object
                    default: {}
                    description: Naming a resource under either requests or limits replaces both of its defaults.
                  gpuResource:
                    description: What a GPU is requested as, such as nvidia.com/mig-1g.10gb or amd.com/gpu. By default nvidia.com/gpu.
                    maxLength: 253
                    type: string
                  nodeSelector:
                    additionalProperties:
                      type: string
                    default: {}
                    description: As in a pod. Unless gpus is 0, it applies only to the Jobs that hold a GPU.
                    type: object
                  cpuNodeSelector:
                    additionalProperties:
                      type: string
                    description: The node selector of the other Jobs, such as those that prepare images and publish models.
                    type: object
                  tolerations:
                    default: []
                    description: As in a pod. A pod with a GPU also tolerates its vendor's taint, such as nvidia.com/gpu.
                    items:
                      properties:
                        key:
                          description: The taint's key; all keys if left out.
                          type: string
                        operator:
                          description: Whether the value must match.
                          enum:
                          - Exists
                          - Equal
                          type: string
                        value:
                          description: The taint's value.
                          type: string
                        effect:
                          description: The taint's effect; all effects if left out.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                        tolerationSeconds:
                          description: How long a NoExecute taint is tolerated.
                          type: integer
                      type: object
                    type: array
                  affinity:
                    description: As in a pod. Its nodeAffinity applies where nodeSelector does.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  labels:
                    additionalProperties:
                      type: string
                    default: {}
                    description: Added to each Job and its pods; for example, Kueue's queue name.
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    default: {}
                    description: Added to each Job and its pods.
                    maxProperties: 64
                    type: object
                  env:
                    default: []
                    description: Added to the trainer's environment.
                    items:
                      properties:
                        name:
                          description: The variable's name.
                          minLength: 1
                          type: string
                        value:
                          description: Its value.
                          type: string
                        valueFrom:
                          description: Where its value comes from, as in a pod.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  priorityClassName:
                    description: As in a pod.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  runtimeClassName:
                    description: As in a pod. One that is named for the GPU's vendor, such as nvidia, applies where nodeSelector
                      does.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  serviceAccountName:
                    description: As in a pod. Its API token is not mounted.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  imagePullSecrets:
                    default: []
                    description: As in a pod, and in addition to the chart's.
                    items:
                      properties:
                        name:
                          description: A Secret in the resource's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  gpus:
                    default: 1
                    description: 'GPUs per training: 1, or 0 to train on CPUs.'
                    maximum: 1
                    minimum: 0
                    type: integer
                  device:
                    default: auto
                    description: With auto, a training that was given a GPU uses it or fails. With cpu, it leaves the GPU
                      idle.
                    enum:
                    - auto
                    - cpu
                    type: string
                  stallSeconds:
                    default: 1800
                    description: A running trainer that makes no progress in a whole period of this length fails. Queueing
                      is not counted.
                    maximum: 604800
                    minimum: 30
                    type: integer
                type: object
                x-kubernetes-validations:
                - fieldPath: .gpuResource
                  message: must be a resource's whole name, such as amd.com/gpu
                  rule: '!has(self.gpuResource) || self.gpuResource.matches(''^[a-z0-9.-]+/[A-Za-z0-9._-]+$'')'
                - fieldPath: .annotations
                  message: may not change the AppArmor profile
                  rule: '!has(self.annotations) || self.annotations.all(key, !key.startsWith(''container.apparmor.security.beta.kubernetes.io/''))'
                default:
                  resources: {}
                  nodeSelector: {}
                  tolerations: []
                  labels: {}
                  annotations: {}
                  env: []
                  imagePullSecrets: []
                  gpus: 1
                  device: auto
                  stallSeconds: 1800
                description: The pods of the sites and, without a GPU, of the coordinator.
            type: object
            x-kubernetes-validations:
            - fieldPath: .sites
              message: give either sites or simulation
              rule: has(self.sites) != has(self.simulation)
            - fieldPath: .sites
              message: names must be unique
              rule: '!has(self.sites) || self.sites.all(a, self.sites.exists_one(b, a.name == b.name))'
            - fieldPath: .minSites
              message: must not be above the number of sites
              rule: '!has(self.minSites) || (!has(self.sites) || self.minSites <= self.sites.size()) && (!has(self.simulation)
                || self.minSites <= self.simulation.sites)'
            - fieldPath: .sites
              message: only their trainer can be changed; apply it as a new resource
              rule: has(self.sites) == has(oldSelf.sites) && (!has(self.sites) || self.sites.size() == oldSelf.sites.size()
                && self.sites.all(a, oldSelf.sites.exists(b, a.name == b.name && a.external == b.external && (a.external ||
                a.dataset == b.dataset))))
            - fieldPath: .rounds
              message: can only be raised
              rule: '!has(oldSelf.rounds) || has(self.rounds) && self.rounds >= oldSelf.rounds'
            - fieldPath: .simulation
              message: cannot be changed; apply it as a new resource
              rule: has(self.simulation) == has(oldSelf.simulation) && (!has(self.simulation) || self.simulation == oldSelf.simulation)
            - fieldPath: .model
              message: cannot be changed; apply it as a new resource
              rule: has(self.model) == has(oldSelf.model) && (!has(self.model) || self.model == oldSelf.model)
            - fieldPath: .local
              message: cannot be changed; apply it as a new resource
              rule: has(self.local) == has(oldSelf.local) && (!has(self.local) || self.local == oldSelf.local)
            - fieldPath: .server
              message: cannot be changed; apply it as a new resource
              rule: has(self.server) == has(oldSelf.server) && (!has(self.server) || self.server == oldSelf.server)
            - fieldPath: .tuning
              message: cannot be changed; apply it as a new resource
              rule: has(self.tuning) == has(oldSelf.tuning) && (!has(self.tuning) || self.tuning == oldSelf.tuning)
            - fieldPath: .seed
              message: cannot be changed; apply it as a new resource
              rule: has(self.seed) == has(oldSelf.seed) && (!has(self.seed) || self.seed == oldSelf.seed)
          status:
            properties:
              phase:
                enum:
                - Pending
                - Preparing
                - Searching
                - TrainingModels
                - Training
                - Suspended
                - Succeeded
                - Failed
                type: string
                description: Where it stands.
              reason:
                description: Why it is waiting, or why it ended.
                type: string
              message:
                description: The details of that reason.
                type: string
              running:
                description: Jobs that are running.
                type: integer
              waiting:
                description: Jobs that have yet to start.
                type: integer
              gpuHours:
                description: How long its Jobs have held GPUs, those that are running included.
                type: number
              conditions:
                description: Succeeded, Failed and Progressing; Ready, Reconciling and Stalled, which tools such as Flux read;
                  and, for a search, BeatsBaseline.
                items:
                  properties:
                    reason:
                      description: A CamelCase name, listed on the troubleshooting page.
                      type: string
                    message:
                      description: The details.
                      type: string
                    type:
                      description: What the condition is about.
                      enum:
                      - Succeeded
                      - Failed
                      - Progressing
                      - Ready
                      - Reconciling
                      - Stalled
                      - BeatsBaseline
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    observedGeneration:
                      description: The metadata.generation that it describes.
                      type: integer
                    lastTransitionTime:
                      description: When its status last changed.
                      format: date-time
                      type: string
                  required:
                  - reason
                  - message
                  - type
                  - status
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
              observedGeneration:
                description: The metadata.generation that this status describes.
                type: integer
              round:
                description: Rounds that are done.
                type: integer
              sitesReporting:
                description: Sites whose update went into the last round.
                type: integer
              metric:
                description: What the scores are. dice is a mean over volumes and over the foreground classes in their labels
                  or masks.
                enum:
                - accuracy
                - dice
                type: string
              validation:
                description: The last round's score, over all sites' validation data.
                type: number
              bestRound:
                description: The round with the best of those, whose weights become the model.
                type: integer
              test:
                description: The model's score on the sites' test splits, which nothing was chosen by.
                type: number
              sites:
                description: One entry for each site.
                items:
                  properties:
                    name:
                      description: Its name in spec.sites.
                      type: string
                    round:
                      description: The last round that it sent an update for.
                      type: integer
                    weight:
                      description: Its share in that round's aggregation.
                      type: number
                    validation:
                      description: The global model's last score on its validation data.
                      type: number
                    skipped:
                      description: How many of its files it could not use. Its own log names them.
                      type: integer
                    notes:
                      description: How many notes on its data its own log has, such as on copies across splits or on unlisted
                        files.
                      type: integer
                    problem:
                      properties:
                        reason:
                          description: A CamelCase name, listed on the troubleshooting page.
                          type: string
                        message:
                          description: The details.
                          type: string
                      required:
                      - reason
                      - message
                      type: object
                      description: Why its Job failed, or its last update was rejected.
                  required:
                  - name
                  type: object
                type: array
            type: object
            description: How far it has come.
            default:
              observedGeneration: -1
{{- end }}
