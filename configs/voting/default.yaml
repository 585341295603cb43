threshold: 0.001  # a weaker joint vote is no prediction; low, as even a faint one speaks for a label
min_weight: 0.02  # a reference with a smaller share of the weight does not vote
images: 1000  # the weights are estimated on at most this many; a tenth of that for label maps
verdict_weight: 5  # in that estimate, a settled verdict counts as this many unreviewed objects

# A vision-language model's vote on the top findings, or on every whole image. `--reference siglip` switches it on too.
siglip:
  enabled: null  # null: beside the default `self`, for labels of whole images
  model: google/siglip-base-patch16-224
  top: 200
  prompt: "a photo of a {}."

# A generative model's vote, through a chat-completions server (docs/chat.md). With both `url` and `model` it is on, and
# pictures and class names are sent there. A key goes in the environment variable LEDERR_CHAT_KEY.
chat:
  url: null  # such as http://localhost:8000/v1
  model: null
  top: 200  # findings whose crops it sees; of whole images, it sees as many as `max_calls` allows
  names: 20  # classes that one picture is asked about; of a longer list, those in question and random others
  batch: 20  # names in one call. With 1 it is a question of yes or no, which a small model needs
  side: 512  # a larger picture is shrunk to this
  max_calls: 1000  # in one audit, with retries and a first test of the server
  parallel: 4
  timeout: 120  # seconds of silence in one call
  retries: 3
  max_tokens: 400  # of one answer; a model that reasons needs thousands
  temperature: 0  # null leaves it to the server, as some models demand
