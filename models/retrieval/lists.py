"""From scored words to the list that a result holds."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from lexsem.models.api.results import DECIMALS, Scored
from lexsem.models.api.tasks import MOST_ENTRIES, USUAL_ENTRIES, ListOptions
from lexsem.models.retrieval.vocabulary import Vocabulary
from lexsem.models.terms.overlap import WORD, stem
from lexsem.models.terms.text import key

SPARE = 3  # words that are judged beyond those wanted, since some will fail or repeat another
SHARE_OF_BEST = 0.6  # a default list from the dictionary ends where scores fall this far below its first
MOST_BY_THRESHOLD = 200  # entries, where no `top_k` says otherwise
SAME_WORD = 0.75  # two names of one sense that share this much of their letters are spellings: donut and doughnut


def judged_count(options: ListOptions) -> int:
    wanted = options.top_k or (USUAL_ENTRIES if options.threshold is None else MOST_BY_THRESHOLD)
    return min(wanted, MOST_ENTRIES) + SPARE


def spelling_key(name: str) -> str:
    """The same for a word's singular and plural, and for its spellings with and without a space."""
    return "".join(stem(word, of_verb=False) for word in WORD.findall(key(name))) or name


class SeenWords:
    """The words of a list so far, in any inflection or spelling."""

    def __init__(self, lemmas: Iterable[str], sense: int | None = None) -> None:
        self.keys = set(map(spelling_key, lemmas))
        self.by_sense = {sense: list(self.keys)}

    def add(self, lemma: str, sense: int | None) -> bool:
        """Whether the word is new. An unlisted one has no sense."""
        spelling, others = spelling_key(lemma), [] if sense is None else self.by_sense.setdefault(sense, [])
        if spelling in self.keys or any(SequenceMatcher(None, spelling, each).ratio() >= SAME_WORD for each in others):
            return False
        self.keys.add(spelling)
        others.append(spelling)
        return True


def best_words(
    scored: Iterable[tuple[int, float]], vocabulary: Vocabulary, options: ListOptions, threshold: float, seen: SeenWords
) -> list[Scored]:
    """From rows and their scores: each word once, and none that is `seen`. `threshold` is the default's."""
    is_default = options.top_k is None and options.threshold is None
    threshold = threshold if is_default else options.threshold or 0
    most, best = judged_count(options) - SPARE, list[Scored]()
    for row, score in sorted(scored, key=lambda pair: (-pair[1], pair[0])):
        if len(best) == most or score < threshold:
            break
        if seen.add(vocabulary.lemma(row), int(vocabulary.senses[row]) if vocabulary.is_listed[row] else None):
            best.append(Scored(vocabulary.name(row), round(float(score), DECIMALS)))
            threshold = max(threshold, SHARE_OF_BEST * score * (is_default and not vocabulary.is_own))
    return best
