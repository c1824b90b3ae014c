"""The words that a misspelling may be corrected to."""

from wordfreq import top_n_list

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.spelling import LOWER_CASE
from lexsem.training.data import wiktionary

CONSIDERED = 150_000  # of wordfreq's words, down to a Zipf frequency of about 1.7
SHORTEST = 5  # letters. A rare word that is shorter lies a slip away from too many others


def frequent_lemmas(lexicon: Lexicon) -> list[str]:
    """Those of wordfreq's words, which include misspellings, that a dictionary has in lower case. Commonest first."""
    headwords = {definition.term for definition in wiktionary.definitions()}

    def is_lemma(word: str) -> bool:
        return word in headwords or (word in lexicon.index and not lexicon.is_name(lexicon.index[word]))

    words = filter(LOWER_CASE.fullmatch, top_n_list("en", CONSIDERED))
    return [word for word in words if len(word) >= SHORTEST and is_lemma(word)]
