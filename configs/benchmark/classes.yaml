# @package _global_
parity: 0  # the COCO images with even ids are used. Develop with parity=1; null takes all
benchmark:
  root: ${oc.env:LEDERR_DATA,../shared/data}
  seeds: 3
  judged:
    cifar10: {labels: classes/cifar10/labels.npy, predictions: classes/cifar10/probabilities.npy, votes: votes/cifar10.json}
    mnist: {labels: classes/mnist/labels.npy, predictions: classes/mnist/probabilities.npy, votes: votes/mnist.json}
  crops:
    crops: {labels: coco/instances.json, images: coco/images, id_parity: "${parity}", commonest: 20, rate: 0.05, flips: kin}
    crops-paired: {labels: coco/instances.json, images: coco/images, id_parity: "${parity}", commonest: 20, rate: 0.05, flips: paired}
    crops-any: {labels: coco/instances.json, images: coco/images, id_parity: "${parity}", commonest: 20, rate: 0.05, flips: any}
  largest:
    largest:
      labels: coco/instances.json
      images: coco/images
      id_parity: ${parity}
      detections: coco/predictions/detr-resnet-50.json
