"""SmolVLM's eye: from a picture to the embeddings that stand for it in the prompt."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from ltr_agent.models.local.job import Picture
from ltr_agent.models.local.weights import Layer, Weights
from ltr_agent.video.recent import Recent

IMAGE_TOKEN = "<image>"
IMAGE_MARKUP = f"<fake_token_around_image><global-img>{IMAGE_TOKEN}<fake_token_around_image>"
# In float32, 260 full-size frames of the default model.
EMBEDDING_BYTES = 64_000_000


class _Block(NamedTuple):
    attention_norm: Layer
    query_key_value: Layer
    output: Layer
    feed_norm: Layer
    up: Layer
    down: Layer


def is_plain(config: dict[str, Any]) -> bool:
    """Whether the configuration asks for nothing that this file leaves out."""
    return bool(config["vision_config"].get("hidden_act", "gelu_pytorch_tanh") == "gelu_pytorch_tanh")


class Eye:
    def __init__(self, config: dict[str, Any], preparation: dict[str, Any], weights: Weights, exact: bool) -> None:
        # A saved configuration may leave out whatever equals transformers' defaults, repeated here.
        vision, name = config["vision_config"], "model.vision_model"
        self._heads = vision.get("num_attention_heads", 16)
        self._patch = vision.get("patch_size", 32)
        # Every picture is stretched to this square, as in training. With the default model, fewer patches
        # were no bargain: of 60 four-way questions, 42 right at 512x512, 30 at 384x384, 27 at 448x256.
        self._side = vision.get("image_size", 224)
        self._merged = config.get("scale_factor", 2)
        self.tokens: int = (self._side // self._patch // self._merged) ** 2
        self._preparation, self._exact = preparation, exact
        self._seen = Recent[Tensor](EMBEDDING_BYTES, lambda embeddings: embeddings.nbytes)

        def norm(layer: str) -> Layer:
            weight, bias = weights.tensor(f"{layer}.weight"), weights.tensor(f"{layer}.bias")
            epsilon = vision.get("layer_norm_eps", 1e-6)
            return partial(functional.layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias, eps=epsilon)

        # With a thousand rows a pass, native bfloat16 is as fast as int8 with its conversions.
        linear = partial(weights.linear, precise=weights.dtype == torch.bfloat16)
        self._embed = weights.linear(f"{name}.embeddings.patch_embedding", precise=True)
        self._places = weights.tensor(f"{name}.embeddings.position_embedding.weight")
        self._blocks = [
            _Block(
                norm(f"{layer}.layer_norm1"),
                linear(*(f"{layer}.self_attn.{part}_proj" for part in "qkv")),
                linear(f"{layer}.self_attn.out_proj"),
                norm(f"{layer}.layer_norm2"),
                linear(f"{layer}.mlp.fc1"),
                linear(f"{layer}.mlp.fc2"),
            )
            for layer in (f"{name}.encoder.layers.{index}" for index in range(vision.get("num_hidden_layers", 12)))
        ]
        self._last_norm = norm(f"{name}.post_layernorm")
        self._project = linear("model.connector.modality_projection.proj")

    def __call__(self, picture: Picture) -> Tensor:
        embeddings = self._seen.get(picture.digest)
        if embeddings is None:
            embeddings = self._encode(picture)
            self._seen.put(picture.digest, embeddings)
        return embeddings

    def _encode(self, picture: Picture) -> Tensor:
        side = self._side // self._patch
        patches = self._pixels(picture).view(side, self._patch, side, self._patch, 3).permute(0, 2, 4, 1, 3)
        hidden = self._embed(patches.reshape(side * side, -1).to(self._places)) + self._places
        for block in self._blocks:
            heads = block.query_key_value(block.attention_norm(hidden)).view(len(hidden), 3, self._heads, -1)
            hidden = block.output(_attended(heads.permute(1, 2, 0, 3)).flatten(1)).add_(hidden)
            wide = functional.gelu(block.up(block.feed_norm(hidden)), approximate="tanh")
            hidden = block.down(wide).add_(hidden)
        cells = self._last_norm(hidden).view(side // self._merged, self._merged, side // self._merged, -1)
        return self._project(cells.transpose(1, 2).flatten(2).flatten(0, 1))

    def _pixels(self, picture: Picture) -> Tensor:
        image, resample = picture.pixels(), Image.Resampling(self._preparation["resample"])
        if self._exact:
            # The stock processor goes by way of the size at which it would cut tiles, with even sides.
            longest = self._preparation["size"]["longest_edge"]
            width, height = (max(1, side * longest // max(image.size)) for side in image.size)
            image = image.resize((width + width % 2, height + height % 2), resample)
        pixels = torch.from_numpy(np.array(image.resize((self._side, self._side), resample))) / 255
        return (pixels - torch.tensor(self._preparation["image_mean"])) / torch.tensor(self._preparation["image_std"])


def _attended(heads: Tensor) -> Tensor:
    """From (queries keys values, heads, patches, channels) to (patches, heads, channels)."""
    if heads.device.type != "cpu" or heads.dtype != torch.bfloat16:
        queries, keys, values = heads[:, None]
        return functional.scaled_dot_product_attention(queries, keys, values)[0].transpose(0, 1)
    # The fused kernel took 2.5 times as long as this on an AMD processor.
    queries, keys, values = heads.contiguous()
    each = zip(queries * queries.shape[-1] ** -0.5, keys, values, strict=True)
    return torch.stack([(query @ key.T).softmax(-1) @ value for query, key, value in each], 1)
