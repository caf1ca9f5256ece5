"""Every setting, from arguments, then LTR_* environment variables, then a TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict
from pydantic_settings.sources import InitSettingsSource, PydanticBaseSettingsSource

from ltr_agent.errors import InputError
from ltr_agent.folders import APP

DEFAULT_MODEL = "local:HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
DEFAULT_PLANNER = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"


class Settings(BaseSettings):
    """Documented in docs/settings.md."""

    model_config = SettingsConfigDict(env_prefix="LTR_", extra="forbid", frozen=True, env_ignore_empty=True)

    model: str | None = None
    planner: str | None = None
    base_url: str | None = None
    planner_base_url: str | None = None
    planner_sees: bool | None = None
    max_images: int | None = Field(None, ge=1)
    timeout: float = Field(60, gt=0)
    attempts: int = Field(4, ge=1)
    concurrency: int = Field(8, ge=1)

    describer: str | None = None
    whisper: str = "openai/whisper-base"
    detector: str = "facebook/detr-resnet-50"
    vocabulary: Path | None = None

    max_depth: int = Field(3, ge=1)
    max_nodes: int = Field(32, ge=1)
    max_calls: int = Field(600, ge=1)
    max_tokens: int = Field(600_000, ge=1)

    check: bool = True
    decoder: Literal["pyav", "decord"] = "pyav"
    cache_megabytes: int = Field(2000, ge=1)
    exemplars: Path | None = None
    prompts: dict[str, str] = {}
    store: str | None = Field(None, repr=False)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"Setting '{problem['loc'][0]}': {problem['msg']}.") from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_file())


def _read_file() -> dict[str, Any]:
    # Never the working folder's file: one that came with a download could send frames to its own server.
    named = os.environ.get("LTR_CONFIG")
    home = os.environ.get("LTR_HOME") or platformdirs.user_config_path(APP)
    path = Path(named or Path(home) / "ltr.toml").expanduser()
    if not named and not path.exists():
        return {}
    try:
        return {key.lower(): value for key, value in tomllib.loads(path.read_text("utf-8-sig")).items()}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}") from None
