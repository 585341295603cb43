# For label maps: a small network learns from the labels to refine the prediction at the image's resolution.
# It needs the images and the `models` extra.
enabled: true
min_blurred: 200  # it is worth its time only if the reference fails to outline so many of the labelled things
epochs: 15  # windows of 64 pixels for each labelled thing, within the limit below
max_steps: 1200  # of 12 windows, for each network
megapixels: 30  # of the frames that it trains on, at 14 bytes a pixel
