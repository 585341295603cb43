# How files are read. null leaves the choice to lederr, which says what it chose in a notice.
task: null  # --task
classes: null  # --classes
ignore: null  # --ignore
only: null  # --only, as a list
things: null  # a label map's countable classes, where --only does not name them
min_area: 100  # a label map's regions have at least this many pixels
exif_rotation: null  # true or false: whether to turn a photo by its EXIF tag where its size cannot tell
audit_crowds: false  # true audits COCO's `iscrowd: 1` annotations as single objects
yolo_rows: null  # what YOLO rows of more than five numbers hold: pose, oriented or polygons
label_boxes: null  # a box of a CSV, of Hugging Face, or of five numbers: xywh, xyxy or cxcywh, each also with _normalised
fifth_number: null  # what ends a COCO `bbox` of five numbers: an angle in degrees or radians, or something unused
image_column: null  # in a table of whole images' classes: the heading of the images' names
label_column: null  # and of their labels; or a list of headings, where each class has a column of 0 and 1
label_separator: null  # what stands between several labels in a cell: bar, semicolon, comma or space; none for one label

prediction_classes: null  # a file of the model's class names, one a line from id 0, or its colour table; matched by name
prediction_boxes: null  # xywh, xyxy or cxcywh, each also with _normalised
prediction_ids: null  # what a result's `image_id` holds: id, or name (the file's stem)
unpredicted: null  # an image with no prediction: empty (nothing was detected) or skip (the model never saw it)
trust_predictions: false  # true takes predictions as they are, however little they agree with the labels
