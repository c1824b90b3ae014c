"""WordNet gives an adjective no kinds. The noun for its quality has them: `tiny` is a size, as `tininess` is."""

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS, Reading
from lexsem.models.terms.space import Terms


def as_qualities(terms: Terms) -> Terms:
    """The same terms, but for each adjective that has such a noun, that noun."""
    lexicon = terms.space
    if not isinstance(lexicon, Lexicon):
        return terms
    adjectives = [r.listed and lexicon.parts_of_speech(r.entry) & POS_BITS["a"] for r in terms.readings]
    if not any(adjectives):
        return terms
    places, nouns = list(range(len(adjectives))), list[Reading]()
    for row, (is_adjective, sense) in enumerate(zip(adjectives, terms.rows[:, 0].tolist(), strict=True)):
        if is_adjective and (quality := lexicon.annotations.qualities.get(sense)):
            places[row] = len(places) + len(nouns)
            nouns.append(lexicon.reading_of(quality))
    return Terms.joined([terms, lexicon.embed(nouns)]).take(places) if nouns else terms
