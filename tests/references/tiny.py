"""Untrained models, small enough to build in a test."""

NAMES = ("grass", "crate")


def save(folder, model, processor):
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def labelled(*names):
    return {"id2label": dict(enumerate(names)), "label2id": {name: index for index, name in enumerate(names)}}


def yolos(transformers, names=NAMES):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.YolosConfig(**sizes, num_detection_tokens=5, **labelled(*names))
    return transformers.YolosForObjectDetection(config)


def detr(transformers, names=NAMES):
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"])
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    config = transformers.DetrConfig(backbone_config=backbone, **sizes, **labelled(*names))
    return transformers.DetrForObjectDetection(config)


def segformer(transformers, names=NAMES):
    sizes = {"depths": [1] * 4, "hidden_sizes": [8] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8}
    return transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(**sizes, **labelled(*names)))


def mask2former(transformers, names=NAMES):
    stages = [f"stage{number}" for number in (1, 2, 3, 4)]
    backbone = transformers.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_features=stages)
    sizes = dict.fromkeys(("hidden_dim", "feature_size", "mask_feature_size", "dim_feedforward"), 32)
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone, **sizes, encoder_layers=1, decoder_layers=2, num_queries=4, **labelled(*names)
    )
    return transformers.Mask2FormerForUniversalSegmentation(config)


def vit(transformers, names=NAMES, **settings):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.ViTConfig(**sizes, image_size=32, **labelled(*names), **settings)
    return transformers.ViTForImageClassification(config)


def dinov2(transformers):
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, image_size=56)
    return transformers.Dinov2Model(config)


def mask_rcnn(folder):
    """A detectron2 config with its weights and classes beside it. It sees a star in any image."""
    import torch
    from detectron2.config import get_cfg
    from detectron2.modeling import build_model

    (file := folder / "rcnn.yaml").write_text(
        """
INPUT: {MIN_SIZE_TEST: 64, MAX_SIZE_TEST: 96}
MODEL:
  WEIGHTS: model.pth
  DEVICE: cpu
  MASK_ON: true
  PIXEL_STD: [64.0, 64.0, 64.0]
  RESNETS: {DEPTH: 18, RES2_OUT_CHANNELS: 64, OUT_FEATURES: [res3]}
  RPN: {IN_FEATURES: [res3], POST_NMS_TOPK_TEST: 4}
  ROI_HEADS: {NAME: StandardROIHeads, IN_FEATURES: [res3], NUM_CLASSES: 2}
  ROI_BOX_HEAD: {NAME: FastRCNNConvFCHead, NUM_FC: 1, FC_DIM: 8, POOLER_RESOLUTION: 2}
  ROI_MASK_HEAD: {CONV_DIM: 8}
"""
    )
    config = get_cfg()
    config.merge_from_file(file)
    state = build_model(config).state_dict()
    state["roi_heads.box_predictor.cls_score.bias"][1] = state["roi_heads.mask_head.predictor.bias"][1] = 20
    torch.save({"model": state}, folder / "model.pth")
    (folder / "names.txt").write_text("zebra\nstar\n")
    return file, state
