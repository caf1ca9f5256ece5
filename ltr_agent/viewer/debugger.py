"""What the page can ask for. Reading needs only the store; all work is passed on to Reasoner and Run."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from ltr_agent.compare import compare
from ltr_agent.errors import InputError
from ltr_agent.plan import Strategy
from ltr_agent.store import Store
from ltr_agent.stored_run import StoredRun
from ltr_agent.viewer import forms
from ltr_agent.viewer.jobs import Job, Jobs
from ltr_agent.viewer.pictures import video_of
from ltr_agent.viewer.shelf import Shelf
from ltr_agent.viewer.view import Json, view_of

if TYPE_CHECKING:
    from ltr_agent.reasoner import Reasoner
    from ltr_agent.run import Run

PAGE_OF_RUNS = 50
EXCERPT = 200  # Characters of a question or an answer in the list of runs.
# Chromium counts on the file's own clock, and other browsers may count from the first frame. Where the two are
# more than this many seconds apart, decoded frames are shown, which are right everywhere.
LATE_START = 0.25


class Debugger:
    """`build` makes the reasoner over the same store. It is put off until there is work: its imports take seconds."""

    def __init__(self, store: Store, build: Callable[[], "Reasoner"], roots: Sequence[str | Path] = ()) -> None:
        self.store, self.jobs, self._shelf = store, Jobs(), Shelf(roots)
        self._build, self._building = build, threading.Lock()
        self._reasoner: Reasoner | None = None

    @property
    def reasoner(self) -> "Reasoner":
        with self._building:
            self._reasoner = self._reasoner or self._build()
            return self._reasoner

    def choices(self) -> Json:
        return self._shelf.listing() | {"strategies": get_args(Strategy)}

    def runs(self, form: forms.Listing) -> Json:
        found = self.store.recent(PAGE_OF_RUNS + 1, form.offset)
        runs = [
            each.model_dump(mode="json", include={"id", "status", "created"})
            | {"question": each.question[:EXCERPT], "answer": each.answer and each.answer[:EXCERPT]}
            for each in found[:PAGE_OF_RUNS]
        ]
        return {"runs": runs, "more": len(found) > PAGE_OF_RUNS}

    def run(self, run_id: str) -> Json:
        work = self.jobs.state(run_id)  # First, so that a job seen as ended has already stored its result.
        return {"run": view_of(self.store.load(run_id)), "work": work}

    def footage(self, run_id: str) -> Json:
        tree = self.store.load(run_id).tree
        try:
            video = video_of(tree)
        except InputError as error:
            return {"problem": str(error), "playable": False}
        origin = video.origin if video.has_picture else 0
        playable = abs(origin) <= LATE_START
        return {"problem": None, "playable": playable, "origin": max(origin, 0), "picture": video.has_picture}

    def boxes(self, run_id: str, form: forms.Boxing) -> Json:
        return {"boxes": [box.model_dump() for box in self._load(run_id).boxes(form.node, form.time)]}

    def comparison(self, form: forms.Comparing) -> Json:
        before, after = self.store.load(form.before), self.store.load(form.after)
        rows = [
            {"nodes": [side and side.id for side in (row.a, row.b)], "change": row.change, "differs": row.differs}
            for row in compare(before.tree, after.tree)
        ]
        return {"runs": [view_of(before), view_of(after)], "rows": rows}

    def ask(self, form: forms.Asking) -> Json:
        same = self.store.load(form.same_as).tree if form.same_as else None
        video = video_of(same).path if same else self._shelf.take(form.video)
        asked = form.question, form.options, form.start, form.end, form.strategy
        run = self.reasoner.start(video, *asked, subtitles=same.subtitles if same else None)
        return self._made(run, form)

    def step(self, run_id: str) -> Json:
        self.jobs.begin(Job(self._load(run_id), one_step=True))
        return {}

    def finish(self, run_id: str, form: forms.Breaking) -> Json:
        self.jobs.begin(Job(self._load(run_id), break_on=form.break_on, break_below=form.break_below))
        return {}

    def pause(self, run_id: str) -> Json:
        self.jobs.pause(run_id)
        return {}

    def edit(self, run_id: str, form: forms.Editing) -> Json:
        run = self._load(run_id).edit(form.node, form.answer, form.question, form.span, finish=False)
        return self._made(run, form)

    def add(self, run_id: str, form: forms.Adding) -> Json:
        run = self._load(run_id).add(form.node, form.question, form.kind, form.span, form.scope, finish=False)
        return self._made(run, form)

    def remove(self, run_id: str, form: forms.Removing) -> Json:
        return self._made(self._load(run_id).remove(form.node, finish=False), form)

    def fork(self, run_id: str, form: forms.Forking) -> Json:
        video = self._shelf.take(form.video) if form.video else None
        return self._made(self._load(run_id).fork(form.planner, form.model, video=video, finish=False), form)

    def save_exemplar(self, run_id: str) -> Json:
        return {"saved": len(StoredRun(self.store.load(run_id)).save_exemplar())}

    def delete(self, run_id: str) -> Json:
        return {"deleted": self.store.delete(run_id)}

    def _load(self, run_id: str) -> "Run":
        return self.reasoner.load(run_id)

    def _made(self, run: "Run", form: forms.NewRun) -> Json:
        if form.finish:
            self.jobs.begin(Job(run))
        return {"id": run.id}
