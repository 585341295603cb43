# @package _global_
# Everything in recipe=regions.
composite: {graded: true}
crops: {copies: null, focus: 0.7}
model: {region_proposals: true, region_head: true}
sharpener: {enabled: true}
inference: {snap: true}
