# @package _global_
# The plain recipe of arXiv 2508.17930, implemented from its description.
composite:
  graded: false  # true puts probabilities into two of the three difference channels
crops:
  copies: ${paper.copies}  # t, the noisy copies of the dataset; null injects fresh errors into every crop
  focus: 0.0  # the share of crops that are placed on an error
model:
  region_proposals: false  # add the regions of labels and predictions to the RPN's proposals
  region_head: false  # score those regions by their exact shapes
sharpener:
  enabled: false  # refine a label map's prediction at the image's resolution
inference:
  snap: false  # give a detection the shape of the region that it matches
