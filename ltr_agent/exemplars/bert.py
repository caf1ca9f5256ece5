"""BERT's forward pass in plain torch, since importing transformers for it takes seconds."""

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from ltr_agent.models.hub import model_config, model_folder

LONGEST_TEXT = 128  # Tokens: the length that the default model was trained on.


class Bert:
    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self._config = model_config(str(folder))
        self._weights = {
            key.removeprefix("bert."): value for key, value in load_file(folder / "model.safetensors").items()
        }
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(LONGEST_TEXT)
        self._tokenizer.enable_padding()

    def embed(self, texts: list[str]) -> list[list[float]]:
        """The mean of each text's last states."""
        states, mask = self._states([_whole(text) for text in texts])
        return ((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).tolist()

    def rate(self, query: str, texts: list[str]) -> list[float]:
        """A cross-encoder's log odds that each text answers the query."""
        states, _ = self._states([(_whole(query), _whole(text)) for text in texts])
        return self._linear("classifier", self._linear("pooler.dense", states[:, 0]).tanh())[:, 0].tolist()

    def _states(self, inputs: list[str] | list[tuple[str, str]]) -> tuple[Tensor, Tensor]:
        encoded = self._tokenizer.encode_batch(inputs)
        tokens, sides = torch.tensor([each.ids for each in encoded]), torch.tensor([each.type_ids for each in encoded])
        mask = torch.tensor([each.attention_mask for each in encoded]).bool()
        words, places, types = (
            self._weights[f"embeddings.{table}_embeddings.weight"] for table in ("word", "position", "token_type")
        )
        states = self._normed("embeddings", words[tokens] + places[: tokens.shape[1]] + types[sides])
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{number}", states, mask)
        return states, mask

    def _layer(self, name: str, states: Tensor, mask: Tensor) -> Tensor:
        heads = (*mask.shape, self._config["num_attention_heads"], -1)
        query, key, value = (
            self._linear(f"{name}.attention.self.{role}", states).view(heads).transpose(1, 2)
            for role in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
        states = self._added(f"{name}.attention.output", states, attended.transpose(1, 2).flatten(2))
        inner = functional.gelu(self._linear(f"{name}.intermediate.dense", states))
        return self._added(f"{name}.output", states, inner)

    def _added(self, name: str, states: Tensor, inner: Tensor) -> Tensor:
        return self._normed(name, states + self._linear(f"{name}.dense", inner))

    def _linear(self, name: str, rows: Tensor) -> Tensor:
        return functional.linear(rows, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _normed(self, name: str, rows: Tensor) -> Tensor:
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(rows, weight.shape, weight, bias, self._config["layer_norm_eps"])


def _whole(text: str) -> str:
    """The tokenizer refuses the lone surrogates that an undecodable command line leaves."""
    return text.encode(errors="replace").decode()
