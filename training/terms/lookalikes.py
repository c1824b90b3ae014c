"""Lists the real words that look like misspellings. Run `python -m lexsem.training.terms.lookalikes` to rewrite it."""

from wordfreq import top_n_list, zipf_frequency

from lexsem.models.engine import LexSem
from lexsem.models.terms.spelling import LOOKALIKES, LOWER_CASE, Speller
from lexsem.models.terms.text import key
from lexsem.training.data import glossary
from lexsem.training.data.labels import table

ENGLISH_WORDS = 100_000
LANGUAGES, FOREIGN_WORDS = ("de", "es", "fr", "it", "pt"), 5000  # of each
MISSPELLING_RARITY = 1.5  # on the Zipf scale: a misspelling is at least 30 times as rare as its word
HEADER = "# Real words that look like misspellings, from our labels and Robyn Speer's wordfreq (CC BY-SA 4.0).\n"


def lookalikes(speller: Speller) -> list[str]:
    """Of the words that would be corrected, those in our labels, and those too frequent for slips in any language."""
    real = {key(word) for language in LANGUAGES for word in top_n_list(language, FOREIGN_WORDS)}
    real.update(word for entry in glossary.entries() for word in key(entry.term).split())
    real.update(name + ending for _, names in table("peoples") for name in names.split(", ") for ending in ("", "s"))
    words = filter(LOWER_CASE.fullmatch, real.union(top_n_list("en", ENGLISH_WORDS)))
    return sorted(
        word
        for word in words
        if (meant := speller.correct(word))
        and (word in real or zipf_frequency(meant.text, "en") - zipf_frequency(word, "en") < MISSPELLING_RARITY)
    )


def main() -> None:
    speller = LexSem.load(device="cpu").networks.reader.speller
    assert speller is not None
    speller.lookalikes = frozenset()
    LOOKALIKES.write_text(HEADER + "\n".join(lookalikes(speller)) + "\n", "utf-8")


if __name__ == "__main__":
    main()
