"""Questions in other languages: the tools work in English, and answer in the language that they were asked in."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from ltr_agent.evidence import VISUAL
from ltr_agent.languages import ENGLISH, is_english, language_of, name_of
from ltr_agent.plan import Plan
from ltr_agent.steps.asking import unanswered
from ltr_agent.steps.kit import Kit
from ltr_agent.steps.translating import PROMPTS, Translator

__all__ = ["PROMPTS", "Interpreter"]

Json = dict[str, Any]
# What planning gives if there is no English to plan from: one look.
_UNPLANNED = {"retrieve_exemplars": [], "check_if_perceptual": True, "split_question": Plan().model_dump()}
# With these rules, a thing that is not found is an answer.
_DENYING = ("present", "absent", "count")


class Interpreter:
    def __init__(self, kit: Kit) -> None:
        self._kit, self._translator = kit, Translator(kit)

    def around(self, tool: BaseTool) -> BaseTool:
        """One of the built-in tools, for any language."""
        assert isinstance(tool, StructuredTool)
        return tool.model_copy(update={"func": lambda **arguments: self._call(tool, arguments)})

    def _call(self, tool: StructuredTool, arguments: Json) -> Any:
        assert tool.func
        field = "query" if "query" in arguments else "question"
        asked, options = arguments[field], arguments.get("options") or []
        language = language_of(asked)
        spoken = language if language != ENGLISH else self._language_of_options(asked, options)
        if spoken == ENGLISH:
            return tool.func(**arguments)

        texts = [asked, *options]
        english = self._translator.to_english(texts if language != ENGLISH else options)
        if english and language == ENGLISH:
            english = [asked, *english]
        if english:
            arguments = arguments | {field: english[0]} | ({"options": english[1:]} if options else {})
        if tool.name in _UNPLANNED:
            return tool.func(**arguments) if english else _UNPLANNED[tool.name]

        failure = unanswered(
            f"{self._kit.reader.name} could not translate this from {name_of(spoken)}. "
            "Ask in English, or name a model that knows the language."
        ).model_dump()
        if not english and field == "question" and self._kit.small:
            return failure  # It would answer anything.
        result = tool.func(**arguments | {"original": arguments.get("original") or asked})
        denies = result["status"] == "not_found" or arguments.get("rule") in _DENYING
        if denies and not (english and self._translator.faithful(texts, english)):
            return failure
        if english and result["answer"]:
            result["answer"] = result["answer"].replace(f'"{english[0]}"', f'"{asked}"')
        return result | {"answer": self._reply(result, options, language)}

    def _language_of_options(self, question: str, options: list[str]) -> str:
        """Under an English question. Options that may quote the video's own words stay as they are."""
        joined = ", ".join(options)
        if joined.isascii() or self._kit.exemplars.sense(question) not in VISUAL:
            return ENGLISH
        return language_of(joined) if 2 * sum(map(is_english, options)) < len(options) else ENGLISH

    def _reply(self, result: Json, options: list[str], language: str) -> str | None:
        if result["option"] is not None:
            return options[int(result["option"])]
        return self._translator.into(language, result["answer"]) if result["answer"] else None
