"""Questions in other languages: the tools work in English, and answer in the language they were asked in."""

from ltr_agent.languages import is_english

__all__ = ["is_english"]
