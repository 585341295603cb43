# `--detector cascade`. It trains two Cascades, each on half of the images, with keys of train.yaml as below.
device: ${reference.device}
overrides: []  # more of those keys, which win: 'cascade.overrides=["solver.steps=500"]'
cpu:
  object_side: 24  # images shrink until the median label has this side, in pixels
  epochs: 40  # crops for each image, within solver.steps
  keys: [model=resnet18, crops.size=192, solver.batch=4, solver.steps=1200, solver.learning_rate=1e-3, runtime.workers=0]
gpu:
  object_side: 64
  epochs: 100
  keys: [model.smallest_anchor=16, solver.batch=8, solver.steps=5000]
