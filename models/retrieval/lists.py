"""From scored words to the list that a result holds."""

from collections.abc import Iterable

from lexsem.models.api.results import DECIMALS, Scored
from lexsem.models.api.tasks import MOST_ENTRIES, USUAL_ENTRIES, ListOptions
from lexsem.models.terms.overlap import stems_of

SPARE = 14  # words that are judged beyond those wanted, since some will fail or repeat another
MOST_BY_THRESHOLD = 200  # entries, where no `top_k` says otherwise


def judged_count(options: ListOptions) -> int:
    wanted = options.top_k or (USUAL_ENTRIES if options.threshold is None else MOST_BY_THRESHOLD)
    return min(wanted, MOST_ENTRIES) + SPARE


def spelling_key(name: str) -> str:
    """The same for a word's inflections, and for its spellings with and without a space."""
    return "".join(stems_of(name)) or name


def best_words(
    scored: Iterable[tuple[str, float]], options: ListOptions, threshold: float, without: str = ""
) -> list[Scored]:
    """Each word once, and never the one that was asked about. `threshold` is the default's."""
    if options.top_k is not None or options.threshold is not None:
        threshold = options.threshold or 0
    most, seen, best = judged_count(options) - SPARE, {spelling_key(without)}, list[Scored]()
    for name, score in sorted(scored, key=lambda pair: -pair[1]):
        if len(best) == most or score < threshold:
            break
        if (spelling := spelling_key(name)) not in seen:
            seen.add(spelling)
            best.append(Scored(name, round(float(score), DECIMALS)))
    return best
