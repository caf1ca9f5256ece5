"""The words in one picture."""

import functools
import importlib.util
import threading
from typing import TYPE_CHECKING, Protocol

from PIL.Image import Image

from ltr_agent.errors import ModelError

if TYPE_CHECKING:
    from rapidocr import RapidOCR

MIN_SIDE, MAX_SIDE = 384, 2560
# Clear text scores close to 1. A lower bar lets in marks that only look like letters.
SURE = 0.8


class Ocr(Protocol):
    """Gives a picture's lines in reading order. They are cached under `name`: change it when they change."""

    @property
    def name(self) -> str: ...

    def read(self, image: Image) -> list[str]: ...


class RapidOcr:
    """PP-OCR through rapidocr, whose package holds the weights. It loads on first use, once a process."""

    name = "rapidocr"

    @staticmethod
    def installed() -> bool:
        return all(map(importlib.util.find_spec, ("rapidocr", "onnxruntime")))

    def read(self, image: Image) -> list[str]:
        with _lock:
            found = _engine()(image)
        # A picture with no text gives a result of another class.
        return [line.strip() for line in getattr(found, "txts", None) or () if any(map(str.isalnum, line))]


_lock = threading.Lock()


@functools.cache
def _engine() -> "RapidOCR":
    import torch

    from ltr_agent.models.hub import first_line

    try:
        import onnxruntime
        from rapidocr import RapidOCR
    except ImportError as error:
        raise ModelError(f"The OCR library cannot be loaded: {first_line(error)}") from error

    onnxruntime.disable_telemetry_events()
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.text_score": SURE,
            "Global.use_cls": False,  # Frames are upright.
            "Global.max_side_len": MAX_SIDE,
            "Det.limit_type": "min",  # Never shrunk, which loses small print.
            "Det.limit_side_len": MIN_SIDE,
            "EngineConfig.onnxruntime.intra_op_num_threads": torch.get_num_threads(),
            "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
        }
    )
