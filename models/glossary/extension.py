"""A glossary as the senses and words that it appends to a lexicon."""

from collections.abc import Iterator

import numpy as np
import torch

from lexsem.models.errors import InputError
from lexsem.models.glossary.genus import NOUN
from lexsem.models.glossary.links import Linker, Node
from lexsem.models.glossary.meanings import meanings_of
from lexsem.models.glossary.placement import Placer
from lexsem.models.glossary.table import Glossary
from lexsem.models.terms.extension import Extension, NewSenses, NewWord
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Space

Words = dict[str, tuple[NewWord, Node]]  # by form
GLOSSARY_PRIOR = 1000.0  # in log odds. No sentence or pair can then bring back a word's dictionary senses


def sense_id(node: Node) -> str:
    return f"{node.forms[0].replace(' ', '_')}.n.glossary"


def new_senses(lexicon: Lexicon, nodes: list[Node], senses: dict[Node, int]) -> NewSenses:
    """`senses` has the row of every node's sense."""
    if not nodes:
        return NewSenses([], list, torch.empty(0), torch.empty(0))
    placer = Placer(lexicon)
    meanings = meanings_of(lexicon, [node.description for node in nodes], [node.unlisted_genus for node in nodes])
    roots = [at for at, node in enumerate(nodes) if node.parent is None]
    genera = [nodes[at].genera for at in roots]
    stated = [nodes[at].is_phrase or bool(nodes[at].row.kind) for at in roots]
    found = iter(placer.parents(genera, meanings[roots], stated))
    parents = [senses[node.parent] if node.parent else next(found) for node in nodes]
    ids = list(map(sense_id, nodes))
    definitions = [
        node.row.definition or f"a kind of {parent_name(lexicon, node, parent)}"
        for node, parent in zip(nodes, parents, strict=True)
    ]
    # A sense with no description has its parent's vector, so its siblings would pass for kinds of it.
    closed = tuple(senses[node] for node in nodes if not node.description)
    vectors = placer.gloss_vectors(ids, meanings, parents)
    return NewSenses(ids, definitions.copy, torch.tensor(parents), vectors, None, closed)


def parent_name(lexicon: Lexicon, node: Node, parent: int) -> str:
    if node.parent:
        return node.parent.row.term
    named = node.genera[0] if node.row.kind else None
    return lexicon.forms[named.entry] if named else lexicon.sense_name(parent)


def own_words(lexicon: Lexicon, node: Node, sense: int) -> Iterator[NewWord]:
    """A synonym's lemma is its row's term."""
    pos = NOUN if node.candidate is None else int(lexicon.on_host.pos[node.candidate])
    if node.candidate is None or node.row.sense:
        lemma = node.forms[0]
    else:
        lemma = lexicon.forms[lexicon.on_host.lemma[node.candidate]]
    return (NewWord(form, lemma, sense, GLOSSARY_PRIOR, pos) for form in node.forms)


def listed_inflections(lexicon: Lexicon, words: Words) -> Words:
    """`men` has an entry of its own, which must follow `man`. `glasses`, which is usually no plural, does not."""
    usual = lexicon.usual_candidates[: len(lexicon.forms), 0].numpy()
    lemmas = lexicon.on_host.lemma[usual]
    inflections: Words = {}
    for entry in np.flatnonzero(lemmas != np.arange(len(lemmas))).tolist():
        form, lemma = lexicon.forms[entry], lexicon.forms[lemmas[entry]]
        if lemma in words and form not in words:
            word, node = words[lemma]
            if word.pos == lexicon.on_host.pos[usual[entry]]:
                inflections[form] = word._replace(form=form), node
    return inflections


def add_glossary(space: Space, glossary: Glossary) -> Extension:
    """Extend a space on the CPU, and give what was added, for its copies on other devices."""
    if not isinstance(space, Lexicon):
        raise InputError(
            f"{glossary.path} cannot be used: a glossary adds to a dictionary's senses, "
            "and this bundle has word vectors in place of a dictionary."
        )
    extension = as_extension(glossary, space)
    space.extend(extension)
    return extension


def as_extension(glossary: Glossary, lexicon: Lexicon) -> Extension:
    nodes = Linker(glossary, lexicon).linked()
    new = [node for node in nodes if node.candidate is None]
    senses = {node: row for row, node in enumerate(new, len(lexicon.table))}
    senses |= {node: int(lexicon.on_host.sense[node.candidate]) for node in nodes if node.candidate is not None}
    added = new_senses(lexicon, new, senses)
    stored_above: dict[int, int] = {}  # each new sense's nearest ancestor in the dictionary
    for row, parent in enumerate(added.parents.tolist(), len(lexicon.table)):
        stored_above[row] = stored_above.get(parent, parent)
    words = {word.form: (word, node) for node, row in senses.items() for word in own_words(lexicon, node, row)}
    words |= listed_inflections(lexicon, words)
    extension = Extension("glossary", added, lexicon.lay_out([word for word, _ in words.values()], keep_entries=False))
    for at, (word, node) in enumerate(words.values()):
        if node.candidate is not None:
            extension.shown_ids[at] = lexicon.shown_id(node.candidate)
        if not node.is_phrase:
            extension.stand_ins[word.form] = lexicon.sense_name(stored_above.get(word.sense, word.sense))
    return extension
