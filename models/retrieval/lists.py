"""From scored words to the list that a result holds."""

from collections.abc import Callable, Iterable

from lexsem.models.api.results import DECIMALS, Scored
from lexsem.models.api.tasks import MOST_ENTRIES, USUAL_ENTRIES, ListOptions
from lexsem.models.terms.overlap import stems_of

SPARE = 5  # words that are judged beyond those wanted, since some will fail or repeat another
MOST_BY_THRESHOLD = 200  # entries, where no `top_k` says otherwise


def judged_count(options: ListOptions) -> int:
    wanted = options.top_k or (USUAL_ENTRIES if options.threshold is None else MOST_BY_THRESHOLD)
    return min(wanted, MOST_ENTRIES) + SPARE


def spelling_key(name: str) -> str:
    """The same for a word's inflections, and for its spellings with and without a space."""
    return "".join(stems_of(name)) or name


def best_words(
    scored: Iterable[tuple[int, float]],
    name_of: Callable[[int], str],
    options: ListOptions,
    threshold: float,
    without: Iterable[str],
) -> list[Scored]:
    """From rows and their scores: each word once, and none of `without`. `threshold` is the default's."""
    if options.top_k is not None or options.threshold is not None:
        threshold = options.threshold or 0
    most, seen, best = judged_count(options) - SPARE, set(map(spelling_key, without)), list[Scored]()
    for row, score in sorted(scored, key=lambda pair: -pair[1]):
        if len(best) == most or score < threshold:
            break
        name = name_of(row)
        if (spelling := spelling_key(name)) not in seen:
            seen.add(spelling)
            best.append(Scored(name, round(float(score), DECIMALS)))
    return best
