"""The rows of a question file, a benchmark or a folder, each with the path of its video."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ltr_agent.errors import InputError
from ltr_agent.evaluation.layouts import LAYOUTS
from ltr_agent.evaluation.media import MISSING, Shelf, videos_under
from ltr_agent.evaluation.rows import Row, row_from
from ltr_agent.evaluation.tables import Entry, read_entries


def read_rows(
    file: str | Path,
    benchmark: str | None = None,
    videos: str | Path | None = None,
    subtitles: str | Path | None = None,
) -> Iterator[Row]:
    """Videos are looked for under `videos`, else beside the file. A faulty row comes with its `problem`.

    `subtitles` is a folder of subtitle files that are named as the videos are.
    """
    path = Path(file).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {str(file)!r}.")
    entries = read_entries(path) if benchmark is None else _benchmark(path, benchmark)
    beside = path if path.is_dir() else path.parent
    shelf = Shelf(Path(videos or beside), search=bool(videos or benchmark), subtitles=subtitles)
    return _shelved(entries, shelf, f"{path.name} holds no questions.")


def folder_rows(folder: Path, subtitles: Path | None = None, **asked: Any) -> Iterator[Row]:
    """The same question or query for each video under `folder`."""
    names = (path.relative_to(folder).as_posix() for path in videos_under(folder))
    entries = (Entry("", asked | {"id": name, "video": name}) for name in names)
    return _shelved(entries, Shelf(folder, search=False, subtitles=subtitles), f"There are no videos under {folder}.")


def survey(rows: Iterable[Row]) -> dict[str, Any]:
    """What a run would find, without any model."""
    count, videos, missing, faulty = 0, set(), set(), []
    for row in rows:
        count += 1
        videos.add(row.video)
        if row.problem and row.problem.startswith(MISSING):
            missing.add(row.video)
        elif row.problem:
            faulty.append(row.fault)
    return {"count": count, "videos": len(videos - {""}), "missing": sorted(missing), "faulty": faulty}


def _shelved(entries: Iterable[Entry], shelf: Shelf, if_empty: str) -> Iterator[Row]:
    number = 0
    for number, entry in enumerate(entries, 1):
        video = entry.fields.get("video")
        aliases = video if isinstance(video, tuple) else ()
        row = row_from(entry._replace(fields=entry.fields | {"video": aliases[0]}) if aliases else entry, number)
        if not row.problem:
            try:
                row.video = shelf.find(aliases or [row.video])
                row.subtitles = shelf.subtitles(row.video, row.subtitles)
            except InputError as error:
                row.problem = str(error)
        yield row
    if not number:
        raise InputError(if_empty)


def _benchmark(path: Path, name: str) -> Iterator[Entry]:
    layout = LAYOUTS.get(name.lower().replace("_", "-"))
    if layout is None:
        raise InputError(f"There is no benchmark {name!r}. Choose from: {', '.join(sorted(LAYOUTS))}.")
    number = 0
    try:
        for number, fields in enumerate(layout(path), 1):
            yield Entry(f"item {number}", fields)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path.name} is not laid out as {name} is: at item {number + 1}, {cause}.") from None
