"""A glossary as the senses and words that it appends to a lexicon."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from lexsem.models.errors import InputError
from lexsem.models.glossary.genus import NOUN
from lexsem.models.glossary.links import Linker, Node
from lexsem.models.glossary.meanings import meanings_of
from lexsem.models.glossary.placement import Placer
from lexsem.models.glossary.table import Glossary
from lexsem.models.terms.extension import Extension, NewSense, NewWord
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Space

ALWAYS = 1000.0  # log odds that leave a word's dictionary senses no weight, whatever a sentence or a pair suggests


def sense_id(node: Node) -> str:
    return f"{node.forms[0].replace(' ', '_')}.n.glossary"


def new_senses(lexicon: Lexicon, nodes: list[Node], senses: dict[Node, int]) -> tuple[list[NewSense], Tensor]:
    """The nodes' senses and gloss vectors. `senses` has the row of every node's."""
    placer = Placer(lexicon)
    meanings = meanings_of(lexicon, [node.description for node in nodes], [node.unlisted_genus for node in nodes])
    roots = [at for at, node in enumerate(nodes) if node.parent is None]
    genera, stated = (
        [nodes[at].genera for at in roots],
        [nodes[at].is_phrase or bool(nodes[at].row.kind) for at in roots],
    )
    found = iter(placer.parents(genera, meanings[roots], stated))
    parents = [senses[node.parent] if node.parent else next(found) for node in nodes]
    added = [
        NewSense(
            sense_id(node),
            node.row.definition or f"a kind of {parent_name(lexicon, node, parent)}",
            parent,
            is_closed=not node.description,  # it has its parent's vector, which would draw in all its siblings
        )
        for node, parent in zip(nodes, parents, strict=True)
    ]
    return added, placer.gloss_vectors([sense.id for sense in added], meanings, parents)


def parent_name(lexicon: Lexicon, node: Node, parent: int) -> str:
    if node.parent:
        return node.parent.row.term
    named = node.genera[0] if node.row.kind else None
    return lexicon.forms[named.entry] if named else lexicon.sense_name(parent)


def own_words(lexicon: Lexicon, node: Node, sense: int, stand_in: str) -> Iterator[NewWord]:
    """A synonym's lemma is its row's term."""
    if node.candidate is None:
        shown, pos = sense_id(node), NOUN
    else:
        shown, pos = lexicon.shown_id(node.candidate), int(lexicon.on_host.pos[node.candidate])
    if node.candidate is None or node.row.sense:
        lemma = node.forms[0]
    else:
        lemma = lexicon.forms[lexicon.on_host.lemma[node.candidate]]
    return (NewWord(form, lemma, sense, shown, ALWAYS, pos, stand_in) for form in node.forms)


def listed_inflections(lexicon: Lexicon, words: dict[str, NewWord]) -> Iterator[NewWord]:
    """`men` has an entry of its own, which must follow `man`. `glasses`, which is usually no plural, does not."""
    usual = lexicon.usual_candidates[: len(lexicon.forms), 0].numpy()
    lemmas = lexicon.on_host.lemma[usual]
    for entry in np.flatnonzero(lemmas != np.arange(len(lemmas))).tolist():
        word = words.get(lexicon.forms[lemmas[entry]])
        if word and word.pos == lexicon.on_host.pos[usual[entry]] and lexicon.forms[entry] not in words:
            yield word._replace(form=lexicon.forms[entry])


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
    added, gloss_vectors = new_senses(lexicon, new, senses) if new else ([], torch.empty(0))
    stored_above: dict[int, int] = {}  # each new sense's nearest ancestor in the dictionary
    for row, sense in enumerate(added, len(lexicon.table)):
        stored_above[row] = stored_above.get(sense.parent, sense.parent)
    words: dict[str, NewWord] = {}
    for node, row in senses.items():
        stand_in = "" if node.is_phrase else lexicon.sense_name(stored_above.get(row, row))
        words |= {word.form: word for word in own_words(lexicon, node, row, stand_in)}
    return Extension("glossary", added, gloss_vectors, [*words.values(), *listed_inflections(lexicon, words)])
