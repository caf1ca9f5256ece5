"""The keys and values of earlier prompts, in a tree that holds each shared prefix once."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from torch import Tensor

# A token, or one of an image's tokens as the image's digest and an index.
Symbol = int | tuple[bytes, int]
# A shorter end is left on its segment: every piece of a prompt's past costs its attention two more products.
WORTH_PARTING = 128


@dataclass(eq=False)
class Segment:
    """Symbols from position `start` on, which follow the first `start` positions of `parent`'s prompt.

    `memory` is laid out as (layer, keys or values, head, position, channel).
    """

    parent: "Segment | None"
    start: int
    symbols: list[Symbol]
    memory: Tensor
    branches: dict[tuple[int, Symbol], "Segment"] = field(default_factory=dict)

    @property
    def end(self) -> int:
        return self.start + len(self.symbols)

    def history(self, end: int) -> list[Tensor]:
        """Views of the memory of all positions before `end`, in order."""
        views = []
        segment: Segment | None = self
        while segment:
            if end > segment.start:
                views.append(segment.memory[:, :, :, : end - segment.start])
            end, segment = min(end, segment.start), segment.parent
        return views[::-1]


class Prefixes:
    """Keeps `budget` bytes, dropping what was used longest ago, and as much again of openings that it holds.

    The latest prompt stays whatever its size, since the next call is likeliest to go on from it.
    """

    def __init__(self, budget: int, allocate: Callable[[int], Tensor]) -> None:
        self._budget, self._allocate = budget, allocate
        self._roots: dict[tuple[int, Symbol], Segment] = {}
        self._used: OrderedDict[Segment, None] = OrderedDict()
        self._held: list[Segment] = []
        self.size = 0

    def find(self, symbols: Sequence[Symbol]) -> tuple[Segment | None, int]:
        """The segment in which the longest known prefix ends, and that prefix's length."""
        segment = None
        for at, symbol in enumerate(symbols):
            if segment and at < segment.end and segment.symbols[at - segment.start] == symbol:
                continue
            branch = self._branches(segment).get((at, symbol))
            if branch is None:
                return segment, at
            segment = branch
        return segment, len(symbols)

    def add(self, symbols: Sequence[Symbol]) -> Segment:
        """A segment for the unknown end of the prompt, whose memory the caller must fill.

        It has at least the last symbol, since logits are not kept.
        """
        parent, start = self.find(symbols[:-1])
        segment = Segment(parent, start, list(symbols[start:]), self._allocate(len(symbols) - start))
        if self.find(symbols)[1] < len(symbols):
            self._branches(parent)[start, symbols[start]] = segment
            self._used[segment] = None
            self.size += segment.memory.nbytes
        self._use(parent)
        latest = self.find(symbols)[0]
        while self.size - self._held_size > self._budget:
            spare = (each for each in self._used if not (each.branches or each is latest or each in self._held))
            if (oldest := next(spare, None)) is None:
                break
            self.drop(oldest)
        return segment

    def settle(self, segment: Segment) -> None:
        """Part what `segment` shares from what it does not, so that it keeps no other prompt's long end alive.

        No memory may be waiting to be filled.
        """
        while segment.parent:
            segment = self._head(segment.parent, segment.start)

    def hold(self, opening: Sequence[Symbol]) -> None:
        """Keep a filled opening, however much else passes through."""
        segment, known = self.find(opening)
        if segment and (head := self._head(segment, known)) not in self._held:
            self._held.append(head)
        while self._held_size > self._budget:
            self._held.remove(next(each for each in self._used if each in self._held))

    def drop(self, segment: Segment) -> None:
        if segment in self._used:
            del self._used[segment]
            self._held = [each for each in self._held if each is not segment]
            del self._branches(segment.parent)[segment.start, segment.symbols[0]]
            self.size -= segment.memory.nbytes

    @property
    def _held_size(self) -> int:
        return sum(segment.memory.nbytes for segment in self._held)

    def _use(self, segment: Segment | None) -> None:
        while segment:
            self._used.move_to_end(segment)
            segment = segment.parent

    def _head(self, segment: Segment, end: int) -> Segment:
        """The segment itself, or its new parent if it is worth parting at `end`."""
        if segment not in self._used or end <= segment.start or segment.end - end < WORTH_PARTING:
            return segment
        count, whole = end - segment.start, segment.memory
        before = self._allocate(count).copy_(whole[:, :, :, :count])
        after = self._allocate(segment.end - end).copy_(whole[:, :, :, count:])
        head = Segment(segment.parent, segment.start, segment.symbols[:count], before)
        segment.parent, segment.start, segment.symbols, segment.memory = head, end, segment.symbols[count:], after
        moved = [segment.branches.pop(key) for key in list(segment.branches) if key[0] <= end]
        for branch in (segment, *moved):
            head.branches[branch.start, branch.symbols[0]] = branch
            branch.parent = head
        self._branches(head.parent)[head.start, head.symbols[0]] = head
        self._used[head] = None
        return head

    def _branches(self, segment: Segment | None) -> dict[tuple[int, Symbol], Segment]:
        return segment.branches if segment else self._roots
