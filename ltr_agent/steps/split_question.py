"""Split a question into parts, each with the stretch of video that it is about."""

from typing import Any

from langchain_core.tools import BaseTool, tool

from ltr_agent.exemplars.keeping import with_senses
from ltr_agent.notation import COMPLETE
from ltr_agent.repair import flattened, plan_from
from ltr_agent.steps.kit import Kit
from ltr_agent.steps.planning import QUESTION, SYSTEM, WORDS, Planning, Shown

PROMPTS = {"split_question": QUESTION, "split_question.system": SYSTEM, "planning.words": WORDS}
LONGEST_PLAN = 128  # Tokens. The longest built-in plan has about 60.


def create(kit: Kit) -> BaseTool:
    @tool(args_schema=Shown)
    def split_question(**arguments: Any) -> dict[str, Any]:
        """Split a video question into things to locate and simple questions about the moments found.

        Gives `parts`, and a `rule` if their times settle the answer. No parts: one look answers it.
        """
        shown = Shown(**arguments)
        planning = Planning(kit, shown)
        if planning.known:
            plan = plan_from(planning.known, shown.question, planning.options)
        else:
            reply = kit.planner.ask_one(planning.request(max_tokens=LONGEST_PLAN, stop=COMPLETE))
            examples = [example.question for example in planning.examples]
            plan = plan_from(reply.text, shown.question, planning.options, examples)
            plan = with_senses(plan, shown.question, kit.exemplars.sense)
        return (flattened(plan, shown.question) if shown.strategy == "paper" else plan).model_dump()

    return split_question
