# The settings of `lederr train` and tools/train_net.py. docs/training.md explains them by example.
defaults:
  - data: default
  - noise: paper
  - reference: default
  - run: default  # where the reference predicts
  - sharpener: default
  - _self_
  - model: resnet50
  - recipe: regions
  - experiment: null
  - ablation: null

out: null  # the run's folder
root: null  # an experiment's dataset folder, which its paths are made from
seed: 0
eval_only: false  # evaluate the finished run in `out`, and train nothing
download_only: false  # fetch the pretrained models for nodes without a network, and do nothing else

train:
  labels: null
  images: null
  predictions: null  # where there are none, here or in ROOT/predictions, the reference makes them in `out`
  scenes: 0  # train on this many generated scenes in place of files

validation:
  labels: null  # by default, `holdout` of the training images
  images: null
  predictions: null
  errors: null  # an errors.json of the known errors in these labels; by default errors are injected
  holdout: 0.1  # the share of the training images, the last by name, that is kept from training
  max_images: 500

reference:  # reference/default.yaml has its other keys
  model: self  # or a Hugging Face name or folder, or a detectron2 config; it must not have trained on these images
  self: {layers: null, folds: 3, width: 48, max_steps_gpu: 40000}  # beside the Cascade's time, a thorough one is cheap

paper:  # what an experiment knows of the paper's run on its dataset
  copies: 10  # for recipe=paper: 10 of a small dataset, 2 of a large one
  AP: null  # printed beside the run's own
  recall50: null

composite:  # three channels for each group that is on
  image: true
  labels: true
  prediction: true
  difference: true

crops:
  size: 512
  zoom: [0.75, 1.33]  # the range of scales to train at
  mirror: true
  jitter: 0.3  # how far the image's brightness and gamma vary
  max_side: null  # shrink larger images to this, in training and in audits

solver:
  steps: 20000
  batch: 16  # crops a step, over all ranks together
  learning_rate: 2.0e-4  # AdamW's, with a linear warm-up and a cosine decay
  weight_decay: 0.05
  warmup: 0.05  # the share of the steps
  precision: auto  # fp32, bf16, fp16, or auto: the fastest that the device has

inference:
  tile: 1024  # larger images are cut into tiles
  overlap: 256
  min_score: 0.02
  rule_weight: 0.5  # the plain rule's share in a mean with the region head's score
  in_log_odds: true  # false takes the geometric mean of the scores

runtime:  # these can change when a run resumes
  device: auto  # cpu, cuda, or auto: CUDA where there is one
  workers: 4  # loader processes for each rank; 0 loads in the training process
  cache_mb: 512  # decoded images that each loader keeps
  checkpoint_every: 1000
  log_every: 20
  pictures_every: 1000
