"""Work out the lexicon's annotations, from the dictionary's own usage labels and from our tables."""

import re
from collections.abc import Iterator

import torch

from lexsem.models.runtime.packing import pack_text
from lexsem.models.terms.annotations import Annotations
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.taxonomy import DEPTH
from lexsem.models.terms.text import key
from lexsem.training.data import people, wordnet
from lexsem.training.data.labels import table
from lexsem.training.recipe import Run, Trained
from lexsem.training.terms.frequent_words import frequent_lemmas
from lexsem.training.terms.qualities import qualities

EVERY_LEMMA = "*"  # as our table of slurs writes it
SLUR_GLOSS = re.compile(r"\((ethnic|racial) slur\)|offensive (term|name)s? (for|used)")


def slur_lemmas() -> dict[int, set[str]]:
    """For each sense that has any, the lemmas that are slurs. Where our table speaks, it overrules a usage label."""
    synsets, label = wordnet.read().synsets, people.sense_rows()["ethnic_slur.n.01"]
    marked = {
        sense: EVERY_LEMMA
        for sense, synset in enumerate(synsets)
        if label in synset.links.get(wordnet.USAGE, []) or SLUR_GLOSS.search(synset.gloss)
    }
    marked |= {people.sense_rows()[name]: lemmas for name, lemmas in table("slurs")}
    return {
        sense: set(map(key, synsets[sense].lemmas if lemmas == EVERY_LEMMA else lemmas.split(", ")))
        for sense, lemmas in marked.items()
    }


def id_by_own_word(sense: int, lemma: str) -> str:
    """NLTK resolves an id by any of a sense's lemmas. One that is shown as a plural goes by its singular."""
    lemmas = wordnet.read().synsets[sense].lemmas
    written = max(lemmas, key=lambda own: (key(own) == lemma, lemma.startswith(key(own)[:-1])))
    return wordnet.sense_id(sense, written)


def reworded_glosses() -> Iterator[tuple[int, str]]:
    wording = [(re.compile(pattern), replacement) for pattern, replacement in table("gloss_wording")]
    for sense, synset in enumerate(wordnet.read().synsets):
        gloss = synset.gloss
        for pattern, replacement in wording:
            gloss = pattern.sub(replacement, gloss)
        if gloss != synset.gloss:
            yield sense, gloss


def corrected_lineages() -> torch.Tensor:
    rows = []
    for sense in range(len(wordnet.read().synsets)):
        if people.ancestors(sense) != wordnet.ancestors(sense):
            lineage = [(sense, 0), *people.ancestors(sense).items(), *[(-1, 0)] * DEPTH]
            rows.append(lineage[:DEPTH])
    return torch.tensor(rows, dtype=torch.int32).mT.contiguous()


def annotate(lexicon: Lexicon) -> Annotations:
    synsets, slurs, tables = wordnet.read().synsets, slur_lemmas(), lexicon.on_host
    annotations = Annotations(
        unnamed={sense for sense, lemmas in slurs.items() if key(synsets[sense].lemmas[0]) in lemmas},
        satellites={sense for sense, synset in enumerate(synsets) if synset.is_satellite},
        glosses=dict(reworded_glosses()),
        lineages=corrected_lineages(),
        qualities=qualities(),
        frequent_words=pack_text(frequent_lemmas(lexicon)),
    )
    for candidate, sense in enumerate(tables.sense.tolist()):
        if sense in slurs:
            lemma = lexicon.forms[tables.lemma[candidate]]
            own_id = id_by_own_word(sense, lemma)
            if key(own_id.rsplit(".", 2)[0]) in slurs[sense]:
                annotations.slurs.add(candidate)
            if sense in annotations.unnamed:
                annotations.shown_ids[candidate] = own_id
    likeliest = lexicon.usual_candidates[: len(lexicon.forms), 0].tolist()
    annotations.slur_entries = {entry for entry, candidate in enumerate(likeliest) if candidate in annotations.slurs}
    return annotations


def train(run: Run) -> Trained:
    annotations = annotate(Lexicon(run.bundle.tensors["lexicon"]))
    return Trained(annotations.tensors(), ["wordnet", "labels", "wordfreq", "wiktionary"])
