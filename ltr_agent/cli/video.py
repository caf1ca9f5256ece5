"""Commands that read a video or its index, with no chat model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ltr_agent.cli.terminal import (
    Commands,
    EndOption,
    JsonOption,
    StartOption,
    VideoArgument,
    note,
    print_json,
    progress_bars,
    say,
)
from ltr_agent.errors import InputError
from ltr_agent.times import clock, parse_time

if TYPE_CHECKING:
    from ltr_agent.video.index import VideoIndex
    from ltr_agent.video.reader import Video
    from ltr_agent.video.speech import Speech

SPREAD_FRAMES = 8


def frames(
    video: VideoArgument,
    out: Annotated[Path, typer.Option(help="The folder for the pictures.", show_default=False)],
    at: Annotated[
        list[str] | None,
        typer.Option(help=f"A time: 90, 1:30 or 00:01:30.5. Repeat for more. Default: {SPREAD_FRAMES}, spread evenly."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Save the frame on screen at each time, as a PNG at display size."""
    times = [parse_time(each) for each in at or ()]
    opened = _open(video)
    opened.check_picture()
    times = times or [round((n + 0.5) * opened.duration / SPREAD_FRAMES, 3) for n in range(SPREAD_FRAMES)]
    _check_inside(max(times), opened)
    saved = []
    try:
        out.mkdir(parents=True, exist_ok=True)
        for n in range(0, len(times), SPREAD_FRAMES):
            for time, image in opened.frames(times[n : n + SPREAD_FRAMES]):
                # 50 characters of any script leave room for the time in a file name's 255 bytes.
                path = out.resolve() / f"{opened.path.stem[:50]}_{time:09.3f}s.png"
                image.save(path, compress_level=1)
                saved.append({"time": time, "path": path})
                if not as_json:
                    say(f"{clock(time):>9}  {out / path.name}")
    except OSError as error:
        raise InputError(f"Cannot write pictures in {str(out)!r}: {error.strerror}.") from None
    if as_json:
        print_json({"duration": opened.duration, "frames": saved, "notice": opened.notice})


def index(
    video: VideoArgument,
    start: StartOption = None,
    end: EndOption = None,
    speech: Annotated[bool, typer.Option("--speech", help="Also transcribe it, unless it has subtitles.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Index a recording now, so that the first question on it does not wait."""
    opened = _open(video)
    first, last = _window(opened, start, end)
    found: dict[str, object] = {"frames": 0, "cuts": []}
    counts = []
    with progress_bars():
        if opened.has_picture:
            timeline = _index().cover(opened, first, last)
            found = {"frames": len(timeline.times), "cuts": timeline.cuts}
            counts.append(f"frames: {len(timeline.times)}, shots: {len(timeline.cuts) + 1}")
        if speech or not opened.has_picture:
            found["quotes"] = len(_speech().heard(opened, first, last))
            counts.append(f"lines of speech: {found['quotes']}")
    if as_json:
        print_json({"duration": opened.duration, "start": first, "end": last, **found, "notice": opened.notice})
    else:
        say(f"Indexed {opened.path.name} from {clock(first)} to {clock(last)} ({', '.join(counts)}).")


def transcript(
    video: VideoArgument,
    start: StartOption = None,
    end: EndOption = None,
    subtitles: Annotated[Path | None, typer.Option(help="An SRT, VTT or ASS file to read the words from.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print what is said and when, from subtitles or else from the sound."""
    opened, speech = _open(video), _speech()
    first, last = _window(opened, start, end)
    with progress_bars():
        quotes = speech.heard(opened, first, last, subtitles)
    source = speech.source(opened, subtitles)
    if as_json:
        said = [quote.model_dump(exclude={"source"}) for quote in quotes]
        print_json({"duration": opened.duration, "source": source, "quotes": said, "notice": opened.notice})
        return
    for quote in quotes:
        say(f"{quote.span!s:>15}  {quote}")
    if source is None:
        note(f"{opened.path.name} has no sound track and no subtitles.")
    else:
        note(f"From {source}." if quotes else f"Nothing is said from {clock(first)} to {clock(last)}.")


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete them. Runs and models stay.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show how much disk video indexes, transcripts, downloads and videos made from pictures take, or clear them."""
    from ltr_agent.video.copies import DOWNLOADS, STILLS

    indexes = _index()
    if clear:
        indexes.clear()
        DOWNLOADS.clear()
        STILLS.clear()
    size, downloads, stills = indexes.size(), DOWNLOADS.size(), STILLS.size()
    if as_json:
        copies = {"download_bytes": downloads, "still_bytes": stills}
        print_json({"folder": indexes.folder, "bytes": size, "max_bytes": indexes.max_bytes, **copies})
    else:
        say(f"Indexes and transcripts take {size / 1e6:.1f} of {indexes.max_bytes / 1e6:.0f} MB in {indexes.folder}")
        say(f"Downloaded videos take {downloads / 1e6:.1f} MB, and those made from pictures {stills / 1e6:.1f} MB.")


def _open(video: str) -> "Video":
    from ltr_agent.settings import Settings
    from ltr_agent.video.download import local_path
    from ltr_agent.video.reader import open_video

    with progress_bars():
        opened = open_video(local_path(video), Settings().decoder)
    if opened.notice:
        note(opened.notice, "yellow")
    return opened


def _index() -> "VideoIndex":
    from ltr_agent.settings import Settings
    from ltr_agent.video.clip import ClipEncoder
    from ltr_agent.video.index import VideoIndex

    return VideoIndex(ClipEncoder(), max_megabytes=Settings().cache_megabytes)


def _speech() -> "Speech":
    from ltr_agent.settings import Settings
    from ltr_agent.video.speech import Speech, Whisper

    settings = Settings()
    return Speech(Whisper(settings.whisper), max_megabytes=settings.cache_megabytes)


def _window(video: "Video", start: str | None, end: str | None) -> tuple[float, float]:
    from ltr_agent.video.footage import window_of

    window = window_of(video, start or None, end or None)
    return window.start, window.end


def _check_inside(time: float, video: "Video") -> None:
    if time > video.duration:
        raise InputError(f"{time:g} s is past the end of {video.path.name!r}, which lasts {video.duration:g} s.")


COMMANDS: Commands = {"frames": frames, "index": index, "transcript": transcript, "cache": cache}
