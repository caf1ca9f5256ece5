"""Boxes around key objects, from a transformers detector. What it cannot name gets no box."""

import functools
import threading
from collections.abc import Sequence
from logging import ERROR
from typing import Any, Literal, NamedTuple

import numpy as np
from PIL.Image import Image
from pydantic import BaseModel

from ltr_agent.errors import InputError, ModelError
from ltr_agent.evidence import KeyObject
from ltr_agent.models.hub import first_line, model_config, model_folder
from ltr_agent.progress import report
from ltr_agent.video.clip import ClipEncoder, FrameEncoder
from ltr_agent.video.nouns import COLOURS, label_for, without_colour
from ltr_agent.video.reader import Video
from ltr_agent.video.recent import Recent

Task = Literal["object-detection", "zero-shot-object-detection"]
FIXED: Task = "object-detection"
OPEN: Task = "zero-shot-object-detection"
# The least score of a box. On cars and bottles, OWL-ViT's right boxes scored over 0.5 and its wrong ones under 0.26.
SURE = {FIXED: 0.9, OPEN: 0.3}
SAME_BOX = 0.5  # Intersection over union.
FRAME_SIDE = 1333  # DETR's own.
RECENT_FRAMES = 4096


class Box(BaseModel):
    """Where the key object `name` is in the frame at `time`, in shares of the displayed width and height.

    `label` is what was recognised, which may say less than the name: "person" for "man".
    """

    name: str
    label: str
    time: float
    left: float
    top: float
    right: float
    bottom: float
    score: float


class _Found(NamedTuple):
    label: str
    score: float
    corners: tuple[int, int, int, int]


class Detector:
    """`name` is a hub id or a folder. The weights load when the first box is sought, once a process."""

    def __init__(self, name: str, encoder: FrameEncoder | None = None) -> None:
        self.name, self._encoder = name, encoder or ClipEncoder()

    def boxes(self, video: Video, objects: Sequence[KeyObject]) -> list[Box]:
        """In time order. An object gets a box for each thing of its kind in each of its frames."""
        sought = [(each, label) for each in objects if (label := self._label(without_colour(each.name)[1]))]
        times = sorted({time for each, _ in sought for time in each.frames})
        boxes = []
        for done, time in enumerate(times):
            report("Finding objects", done, len(times))
            [(_, image)] = video.frames([time], FRAME_SIDE)
            for each, label in sought:
                if time in each.frames:
                    found = self._detect((video.fingerprint, time), image, label)
                    boxes += self._kept(each.name, time, image, found)
        if times:
            report("Finding objects", len(times), len(times))
        return boxes

    def _label(self, noun: str) -> str | None:
        if _task(self.name) == OPEN:
            return noun
        return label_for(noun, model_config(self.name).get("id2label", {}).values())

    def _detect(self, frame: tuple[str, float], image: Image, label: str) -> list[_Found]:
        task = _task(self.name)
        asked = [f"a photo of a {label}"] if task == OPEN else []
        key = (self.name, frame, *asked)
        with _lock:
            if (found := _recent.get(key)) is None:
                more = {"candidate_labels": asked} if asked else {}
                results = _pipeline(self.name)(image, threshold=SURE[task], **more)
                found = [_Found(label if asked else each["label"], each["score"], _corners(each)) for each in results]
                _recent.put(key, found)
        return _distinct([each for each in found if each.label == label])

    def _kept(self, name: str, time: float, image: Image, found: list[_Found]) -> list[Box]:
        """Detectors pay little heed to a colour, so the index's encoder judges that in each box."""
        colour, boxes = without_colour(name)[0], []
        for label, score, corners in found:
            shares = (np.divide(corners, image.size * 2).clip(0, 1)).round(4)
            if (shares[2:] > shares[:2]).all() and (not colour or self._is(colour, label, image.crop(corners))):
                edges = dict(zip(("left", "top", "right", "bottom"), shares.tolist(), strict=True))
                boxes.append(
                    Box(name=name, label=f"{colour} {label}".strip(), time=time, score=round(score, 3), **edges)
                )
        return boxes

    def _is(self, colour: str, label: str, image: Image) -> bool:
        texts = self._encoder.texts([f"a photo of a {each} {label}" for each in COLOURS])
        return COLOURS[int((texts @ self._encoder.images([image])[0]).argmax())] == colour


def _corners(result: dict[str, Any]) -> tuple[int, int, int, int]:
    box = result["box"]
    return box["xmin"], box["ymin"], box["xmax"], box["ymax"]


def _distinct(found: list[_Found]) -> list[_Found]:
    import torch
    from torchvision.ops import nms

    corners = torch.tensor([each.corners for each in found], dtype=torch.float32).reshape(-1, 4)
    return [found[n] for n in nms(corners, torch.tensor([each.score for each in found]), SAME_BOX).tolist()]


_lock = threading.Lock()
_recent = Recent[list[_Found]](RECENT_FRAMES, lambda _: 1)


def _task(name: str) -> Task:
    from transformers.models.auto.modeling_auto import (
        MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES,
        MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES,
    )

    kind = model_config(name).get("model_type")
    if kind in MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES:
        return OPEN
    if kind in MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        return FIXED
    raise InputError(f"The detector {name!r} does not detect objects. Name one such as facebook/detr-resnet-50.")


@functools.lru_cache(1)
def _pipeline(name: str) -> Any:
    from transformers import logging, pipeline

    from ltr_agent.models.hardware import choose

    task, folder = _task(name), model_folder(name)
    # DETR's checkpoint has a few unused weights, which transformers reports at length.
    verbosity = logging.get_verbosity()
    logging.set_verbosity(ERROR)
    try:
        return pipeline(task, str(folder), device=choose()[0], trust_remote_code=False)
    except Exception as error:  # A foreign folder can fail in any way.
        raise ModelError(f"The detector {name!r} cannot be loaded: {first_line(error)}") from error
    finally:
        logging.set_verbosity(verbosity)
