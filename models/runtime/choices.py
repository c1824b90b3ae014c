"""A caller's own candidates or labels, prepared once for all the items, requests and rows that use them."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from lexsem.models.api.tasks import Options
from lexsem.models.errors import InputError

STEP = 64  # texts embedded at a time: few enough that a service soon turns to its other clients
RECENT_LISTS, RECENT_CHOICES = 16, 32_768  # kept for later requests. The last list is kept whatever its length
W = TypeVar("W")


class Choices(Generic[W]):
    """Each choice is `read`, a few at a time are embedded, and `join` makes a `whole` of those steps."""

    def __init__(
        self,
        field: str,
        choices: Sequence[Any],
        *,
        read: Callable[[Any], Any],
        embed: Callable[[list[Any]], Any],
        join: Callable[[list[Any]], W],
        texts: Callable[[Any], int] = lambda _: 1,
    ) -> None:
        if not choices:
            raise InputError(f"{field} is empty. Give at least one.")
        self.field, self.choices, self.read, self.embed, self.join = field, choices, read, embed, join
        step_of = [(end - 1) // STEP for end in accumulate(map(texts, choices))]
        self.steps = [list(places) for _, places in groupby(range(len(choices)), step_of.__getitem__)]
        self.embedded: dict[int, Any] = {}  # by step, so that threads may repeat one

    def reading(self, at: int) -> Any:
        try:
            return self.read(self.choices[at])
        except InputError as error:
            raise InputError(f"{self.field}[{at}]: {error}", error.code) from None

    def advance(self) -> bool:
        """Embed the next few, and say whether all are then done."""
        if (step := len(self.embedded)) < len(self.steps):
            self.embedded[step] = self.embed([self.reading(at) for at in self.steps[step]])
        return len(self.embedded) == len(self.steps)

    @cached_property
    def whole(self) -> W:
        while not self.advance():
            pass
        return self.join([self.embedded[step] for step in range(len(self.steps))])


class ChoiceCache:
    """A list is kept while the options that gave it are in use, and for a while after."""

    def __init__(self) -> None:
        self.in_use: WeakKeyDictionary[Options, Choices[Any]] = WeakKeyDictionary()
        self.by_content: WeakValueDictionary[Hashable, Choices[Any]] = WeakValueDictionary()
        self.recent: deque[Choices[Any]] = deque()

    def get(self, options: Options, content: Hashable, make: Callable[[], Choices[W]]) -> Choices[W]:
        """`content` is all that the prepared list depends on."""
        found = self.in_use.get(options)
        if found is None:
            found = self.in_use[options] = self.by_content.get(content) or self.by_content.setdefault(content, make())
            self.remember(found)
        return found

    def remember(self, choices: Choices[Any]) -> None:
        recent = deque([*(other for other in self.recent if other is not choices), choices], RECENT_LISTS)
        while len(recent) > 1 and sum(len(each.steps) * STEP for each in recent) > RECENT_CHOICES:
            recent.popleft()
        self.recent = recent
