defaults:
  - /sharpener: default
  - _self_

folds: 4  # each image is scored by the trees that trained on the other folds
trees: 60
rule_weight: 0.4  # the plain rule's share of each log odds; the trees have the rest
hidden: []  # columns of evidence to do without, for an ablation

# The training sample. Each of its images is corrupted several times, until it holds about `labels` labels.
images: 2000
megapixels: 160  # of label maps, all copies together
labels: 60000
max_copies: 12

# With fewer labels, or fewer injected errors among the candidates, the plain rule ranks instead.
min_labels: 100
min_errors: 100
# The inspector and the sharpener of an earlier audit in the folder serve until this share of the labels has changed.
retrain_at: ${reference.self.retrain_at}

noise:
  rate: 0.18
  mix: {drop: 7, flip: 5, spawn: 4, shift: 3, duplicate: 1, loose: 3, tight: 1, rough: 1, merge: 2, split: 0.5}
  clustering: 0.1
  unlabelled: 0.04
  realistic: true  # in every second copy; the others get the paper's kind
  irregularity: ${noise.irregularity}
  spikiness: ${noise.spikiness}
  size_spread: 0.7
  min_area: ${data.min_area}

# Opinions from the pixels on the shapes of boxes and masks. They need the images and the `models` extra.
opinions:
  min_labels: 200  # with fewer, none is asked
  device: ${reference.device}

  # A small network that learns from this dataset to undo injected errors.
  inspector:
    enabled: true
    epochs: 30  # looks at each label, within the limit below
    max_steps: 350  # of 64 crops, for each of its two folds
    megapixels: 60  # of the images that it trains on, after resizing

  # Segment Anything, prompted with each label's box. It is tried on a few images, and used if it beats the inspector.
  sam:
    enabled: true
    model: ${reference.sam.model}
    side: 512  # the pixels that SAM 2 sees
    easy_images: 300  # in a larger dataset it must lead by more, to be worth its time. Raise it on a GPU
