device: auto  # CUDA where there is one, else the CPU; or any torch device
min_score: 0.05  # weaker detections are not saved
max_side: 2048  # a segmenter that works in tiles sees larger images shrunk to this
aliases: {}  # a model's class name to the dataset's, where they differ: +reference.aliases.person=pedestrian
pretrained: facebook/detr-resnet-50  # votes beside the default `self` where it knows the classes; null for none

# --reference self. For labels of whole images, only `backbone` and `cache` count
self:
  backbone: facebook/dinov2-small  # any DINOv2 by name or folder, or timm/NAME
  layers: 8  # a DINOv2 stops after so many; null runs all
  folds: 2
  epochs: 30  # passes of one head over its training pixels, within the limits below
  min_steps: 200
  max_steps_cpu: null  # null: one and a half passes, but from 600 to 3,600 steps
  max_steps_gpu: 20000
  width: 36  # the head's channels
  object_side: 48  # images are resized so that the median label has this side ...
  max_zoom: 1.5  # ... but are enlarged about this much at most
  max_pixels: 4000000  # of one resized image
  cache_gb: 4  # heads train on as many images as have their features fit in this much disk
  cache: null  # a folder for the features; by default they lie hidden beside the predictions
  retrain_at: 0.2  # earlier heads serve until this share of the labels has changed. 0 trains after any change

# --reference FILE.pt, FILE.onnx
side: null  # of the model's input, in pixels; by default its own. An export with a fixed size keeps that
classes: null  # for an ONNX file that lacks them: the model's class names, one a line

# --reference CONFIG.yaml
detectron2:
  weights: null  # by default the config's MODEL.WEIGHTS
  classes: null  # a file of the model's class names, one a line; by default those of its DATASETS.TRAIN
  trust: false  # allow .pkl weights and Python tags in the config, both of which can run code

# Outlines for the fixes, where the labels are masks and the reference gives boxes.
sam:
  enabled: null  # null: with the default detector, if there are images and the `models` extra
  model: facebook/sam2.1-hiera-tiny
  top: 100  # the highest-ranked fixes that lack one
