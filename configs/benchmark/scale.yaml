# @package _global_
benchmark:
  root: ${oc.env:LEDERR_DATA,../shared/data}/coco
  speed:
    # It needs 40 GB in the folder for temporary files.
    million: {labels: planted/boxes.json, predictions: predictions/detr-resnet-50.json, repeats: [1469], peer_repeats: 0, follow_up: true}
  shapes: [0.1, 1]  # the case `shapes` makes datasets of unusual shapes at these scales
