# @package _global_
# CamVid within 25 minutes on two CPU cores.
defaults:
  - camvid
  - override /model: resnet18
  - _self_
validation:
  holdout: 0.15
crops:
  size: 192
sharpener:
  max_steps: 2000
solver:
  steps: 2400
  batch: 4
  learning_rate: 1.0e-3
runtime:
  workers: 0
  checkpoint_every: 250
