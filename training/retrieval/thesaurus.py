"""Build the thesaurus from WordNet's links, our labels and word frequencies."""

from lexsem.models.retrieval.thesaurus import Thesaurus
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.recipe import Run, Trained
from lexsem.training.retrieval import words
from lexsem.training.retrieval.links import all_links


def train(run: Run) -> Trained:
    lexicon = run.space
    assert isinstance(lexicon, Lexicon)
    thesaurus = Thesaurus.of(
        frequencies=words.frequencies(lexicon),
        spellings=words.spellings(lexicon),
        obscene=set(words.obscene_candidates(lexicon)),
        links=all_links(lexicon),
    )
    return Trained(thesaurus.tensors, ["wordnet", "wordfreq", "labels"])
