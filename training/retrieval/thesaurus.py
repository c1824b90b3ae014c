"""Build the thesaurus from WordNet's links, our labels and word frequencies."""

from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.retrieval.thesaurus import Thesaurus
from lexsem.models.retrieval.vocabulary import dictionary_vocabulary
from lexsem.models.runtime.devices import CPU
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.recipe import Run, Trained
from lexsem.training.retrieval import familiarity, words
from lexsem.training.retrieval.grading import graded
from lexsem.training.retrieval.links import all_links


def train(run: Run) -> Trained:
    lexicon = run.space
    assert isinstance(lexicon, Lexicon)
    links, spellings = all_links(lexicon), words.spellings(lexicon)
    answers = (link.target for table in links.values() for each in table.values() for link in each if link.is_word)
    shares = familiarity.shares(lexicon, answers)
    shares[list(words.never_offered(lexicon))] = 0
    vocabulary = dictionary_vocabulary(lexicon, Thesaurus.of(shares=shares, spellings=spellings, links=links))
    model = run.bundle.network("entailment", EntailmentModel).to_serve(CPU)
    links = {link_type: graded(model, vocabulary, table, link_type) for link_type, table in links.items()}
    thesaurus = Thesaurus.of(shares=shares, spellings=spellings, links=links)
    return Trained(thesaurus.tensors, ["wordnet", "wordfreq", "wiktionary", "labels"])
