"""Reading a small text file that a user wrote."""

from pathlib import Path

from ltr_agent.errors import InputError

LARGEST_FILE = 5_000_000  # Characters.


def lines_of(path: Path, what: str, may_be_empty: bool = False) -> list[str]:
    """Each without the space around it. `what` names the content in an error, as in "the examples"."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except UnicodeError:
        cause = "it is not UTF-8 text. Save it as UTF-8"
    except OSError as error:
        cause = str(error.strerror)
    else:
        if "\0" in text:
            cause = "it holds NUL characters, as UTF-16 does. Save it as UTF-8"
        elif len(text) > LARGEST_FILE:
            cause = f"it is over the limit of {LARGEST_FILE // 10**6} MB"
        elif not (text.strip() or may_be_empty):
            cause = "it is empty"
        else:
            return [line.strip() for line in text.split("\n")]
    raise InputError(f"Cannot read {what} in {path}: {cause}.")
