# The settings of every command but `train`. Change one with a trailing word: lederr audit ... noise.rate=0.1
defaults:
  - data: default
  - noise: paper
  - run: default
  - regions: default
  - rules: default
  - cascade: default
  - reference: default
  - voting: default
  - report: default
  - review: default
  - estimate: default
  - compare: default
  - card: default
  - _self_
