bands: [0.01, 0.03, 0.08, 0.2]  # where strata end, as shares of all labels from the top of the ranking
least_rate: 0.03  # the error rate that a draw allows for in a stratum, however low its scores
missing_share: 0.33  # proposed objects drawn on top, for each label drawn
min_verdicts: 10  # a figure that rests on fewer is withheld
threshold: 0.5  # the score from which a finding counts for the detector's precision and F2
next_reviews: 100  # how far to look ahead
confident_images: 5000  # confident learning looks at this many images, picked at random
confident_whole_images: 50000  # or this many, where the labels are of whole images
