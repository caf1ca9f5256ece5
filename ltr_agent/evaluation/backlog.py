"""The rows still to answer. They wait in a temporary table on disk, so memory stays level."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from ltr_agent.evaluation.media import subtitles_version, version
from ltr_agent.evaluation.results import Result
from ltr_agent.evaluation.rows import Row
from ltr_agent.evaluation.setups import digest


def key_of(row: Row) -> str:
    """The same while the row and its files are, wherever the row stands in its own."""
    files = version(row.video) + subtitles_version(row.video, row.subtitles)
    return digest([row.model_dump(exclude={"number", "where"}, exclude_defaults=True), files])


class Backlog:
    """Each row once for each of `setups`, which are signatures."""

    def __init__(self, rows: Iterable[Row], setups: Sequence[str]) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(
            "CREATE TABLE rows (number INTEGER PRIMARY KEY, video, json);"
            "CREATE TABLE due (setup, key, number, PRIMARY KEY (setup, key, number)) WITHOUT ROWID;"
        )
        self.count, self.kinds, self.problem = 0, set[str](), ""
        for row in rows:
            self.count += 1
            self._db.execute("INSERT INTO rows VALUES (?, ?, ?)", (row.number, row.video, row.model_dump_json()))
            key = key_of(row)
            self._db.executemany("INSERT INTO due VALUES (?, ?, ?)", [(each, key, row.number) for each in setups])
            if row.problem:
                self.problem = self.problem or row.fault
            else:
                self.kinds.add("query" if row.query else "tree" if row.children else "question")

    def wants(self, result: Result) -> Row | None:
        """A row still due that `result` is for."""
        found = self._db.execute(
            "SELECT json FROM due JOIN rows USING (number) WHERE setup = ? AND key = ? ORDER BY due.number LIMIT 1",
            (result.setup, result.key),
        ).fetchone()
        return Row.model_validate_json(found[0]) if found else None

    def settle(self, result: Result) -> None:
        self._db.execute(
            "DELETE FROM due WHERE setup = ? AND key = ? AND number = ?", (result.setup, result.key, result.row)
        )

    def due(self, setup: str) -> Iterator[tuple[str, Row]]:
        """Keys and rows, with each video's together, in the order in which the videos first appear."""
        found = self._db.execute(
            "SELECT key, json FROM due JOIN rows USING (number) WHERE setup = ?"
            " ORDER BY min(number) OVER (PARTITION BY video), number",
            (setup,),
        )
        return ((key, Row.model_validate_json(text)) for key, text in found)

    def close(self) -> None:
        self._db.close()
