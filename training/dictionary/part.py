"""Build the dictionary part: gather entries, merge them with WordNet's, and give them vectors, parents and priors."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from lexsem.models.glossary.genus import NOUN
from lexsem.models.terms.extension import LEXICON, Extension, NewSenses, NewWord
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.roles import ROLES
from lexsem.models.terms.text import Case, key
from lexsem.training.dictionary import usual_senses
from lexsem.training.dictionary.entries import Entry
from lexsem.training.dictionary.gather import EntryCollector
from lexsem.training.dictionary.merging import merge
from lexsem.training.dictionary.parents import Attacher
from lexsem.training.dictionary.roles import roles_of
from lexsem.training.dictionary.vectors import GlossVectors
from lexsem.training.recipe import Run, Score, Trained

# The log odds that a listed word has a new sense, before `usual_senses` corrects them. A name starts too low to win by
# its capital alone.
PRIOR_IN_LISTED_WORD, NAME_PRIOR_IN_LISTED_WORD = -3.0, -5.5
PARTICLE = re.compile("up|down|in|out|on|off|over|under|back|away|through|about|around|along|by|to|together")
USAGE_WEIGHT, LATER_SENSE_PENALTY = 2.0, 0.7


def initial_prior(lexicon: Lexicon, entry: Entry, lemma: str, earlier_senses: int) -> float:
    own = USAGE_WEIGHT * (entry.usage - 1) / 2 - LATER_SENSE_PENALTY * earlier_senses
    listed = lexicon.find(key(lemma))[0]
    if not listed:
        return own - (entry.pos != "n")
    return NAME_PRIOR_IN_LISTED_WORD if Case.of(lemma) else own + PRIOR_IN_LISTED_WORD


def new_words(lexicon: Lexicon, senses: Sequence[tuple[Entry, int]]) -> Iterator[NewWord]:
    """A word for each name of each sense, and again for a plural that has an entry of its own, such as `windows`."""
    tables, plurals = lexicon.on_host, defaultdict[str, set[str]](set)
    entries = lexicon.candidate_entries().numpy()
    for candidate in ((tables.lemma != entries) & (tables.pos == NOUN)).nonzero()[0]:
        plurals[lexicon.forms[tables.lemma[candidate]]].add(lexicon.forms[entries[candidate]])
    taken = defaultdict[str, set[int]](set)
    for entry, sense in senses:
        for lemma in entry.lemmas:
            form, case = key(lemma), Case.of(lemma)
            prior = initial_prior(lexicon, entry, lemma, len(taken[form]))
            for spelling in (form, *sorted(plurals[form] if entry.pos == "n" and not case else ())):
                if sense not in taken[spelling]:
                    taken[spelling].add(sense)
                    yield NewWord(spelling, form, sense, prior, POS_BITS[entry.pos], case)


def open_spellings(lexicon: Lexicon) -> Iterator[NewWord]:
    """WordNet has `cell phone` only as a verb, and the noun as `cellphone`. A space does not change the noun."""
    for form, entry in lexicon.index.items():
        closed = lexicon.index.get(form.replace(" ", ""), 0) if form.count(" ") == 1 else 0
        if closed and not lexicon.entry_pos[entry] & NOUN and not PARTICLE.fullmatch(form.split()[1]):
            for each in lexicon.candidates_of(closed):
                if lexicon.on_host.pos[each] == NOUN and not lexicon.case[each] and not lexicon.is_slur[each]:
                    yield NewWord(form, form, int(lexicon.on_host.sense[each]), float(lexicon.prior[each]))


def parent_vectors(lexicon: Lexicon, gloss_vectors: Tensor, parents: Tensor) -> Tensor:
    return torch.cat([lexicon.gloss_vectors(torch.arange(len(lexicon.table))), gloss_vectors])[parents]


def as_extension(lexicon: Lexicon, entries: list[Entry], vectors: GlossVectors) -> tuple[Extension, Score]:
    drafts, _ = vectors.predicted()
    merged = merge(lexicon, entries, drafts)
    senses = [entries[row] for row in merged.senses]
    parents = Attacher(lexicon, senses, merged.ids).parents(drafts[merged.senses])
    of_parents = torch.zeros_like(drafts)
    of_parents[merged.senses] = parent_vectors(lexicon, drafts[merged.senses], torch.tensor(parents))
    gloss_vectors, score = vectors.predicted(of_parents)
    roles = torch.tensor([ROLES.index(role) for role in roles_of(senses, merged.ids, parents)], dtype=torch.uint8)
    definitions = [entry.definition for entry in senses]
    added = NewSenses(merged.ids, definitions.copy, torch.tensor(parents), gloss_vectors[merged.senses], roles)
    named = [(entry, sense) for sense, entry in enumerate(senses, len(lexicon.table))] + merged.synonyms
    words = lexicon.lay_out([*new_words(lexicon, named), *open_spellings(lexicon)], keep_entries=True)
    return Extension(LEXICON, added, words), score


def train(run: Run) -> Trained:
    lexicon = run.bundle.only("lexicon", "annotations").space()
    assert isinstance(lexicon, Lexicon), "word vectors have no senses to add to"
    entries = EntryCollector(lexicon).entries()
    extension, vector_score = as_extension(lexicon, entries, GlossVectors(lexicon, entries))
    prior_score = usual_senses.correct(lexicon, extension)
    data = ["wordnet", "wordfreq", *dict.fromkeys(entry.origin for entry in entries)]
    return Trained(extension.tensors(), data, [prior_score, vector_score])
