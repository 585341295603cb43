# @package _global_
data:
  classes: ${benchmark.root}/classes.txt
  ignore: 11
  only: [pole, sign, fence, car, pedestrian, bicyclist]
benchmark:
  root: ${oc.env:LEDERR_DATA,../shared/data}/camvid
  cases:
    planted: &planted
      labels: audit/planted/labels
      images: audit/images
      planted: audit/planted/errors.json
      predictions: [audit/predictions/probabilities]
    planted-class-maps: {<<: *planted, predictions: [audit/predictions/classes]}
    planted-self: {<<: *planted, predictions: []}
    rate-0.05: &injected
      labels: audit/labels
      images: audit/images
      predictions: [audit/predictions/probabilities]
      inject: {rate: 0.05}
    rate-0.07: {<<: *injected, inject: {rate: 0.07}}
    rate-0.1: {<<: *injected, inject: {rate: 0.1}}
    rate-0.2: {<<: *injected, inject: {rate: 0.2}}
    realistic: {<<: *injected, inject: {rate: 0.1, realistic: true, mix: {drop: 3, flip: 2, spawn: 1}}}
  speed:
    # cleanlab holds every frame's probabilities in memory, so it is timed on one repeat.
    speed: {labels: audit/planted/labels, predictions: audit/predictions/probabilities, repeats: [1, 10], peer_repeats: 1}
