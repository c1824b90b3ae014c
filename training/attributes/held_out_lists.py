"""The default lists of the tenth of our norms' concepts that no network learned from, with their own facts hidden."""

from collections.abc import Iterator

import torch

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.shortlists import SHORT_LIST
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.attributes.inventory import columns, inventory
from lexsem.training.attributes.listed import Concepts, stated_attributes, stored_facts
from lexsem.training.attributes.rules import column_of
from lexsem.training.data import norms
from lexsem.training.data.labels import table
from lexsem.training.evaluation.metrics import share
from lexsem.training.recipe import Score

FIRST_FEATURES = 4  # a concept has one clear colour if it lists only one, and does so among this many features


@torch.no_grad()
def default_lists(model: AttributeModel, lexicon: Lexicon, known: Concepts) -> dict[int, list[str]]:
    """By the concept's row. Words that the public norms teach are left out."""
    taught = {concept.word for concept in norms.visa() + norms.mcrae_x_things()}
    rows = [row for row, each in enumerate(known.lists) if each.is_held_out and each.word not in taught]
    facts = model.facts
    model.facts = stored_facts(
        lexicon, known.take([row for row, each in enumerate(known.lists) if not each.is_held_out])
    )
    asked = known.take(rows).lists
    terms = lexicon.embed(
        [lexicon.read(each.sense or each.word, pos=each.pos)._replace(hint=each.hint) for each in asked]
    )
    lists = model.shortlists.forward(model.built_in_scores(terms), facts=model.facts(terms))
    model.facts = facts
    return {row: [entry.name for entry in listed] for row, listed in zip(rows, lists, strict=True)}


def scores(model: AttributeModel, lexicon: Lexicon, known: Concepts) -> Iterator[Score]:
    """An attribute that attribute_review.tsv does not judge counts as false."""
    lists, subject = default_lists(model, lexicon, known), "Default lists of held-out concepts"
    yield Score(
        f"{subject}, share with {SHORT_LIST} or more", share([len(each) >= SHORT_LIST for each in lists.values()])
    )

    true = {word: set(names.split()) for word, names, *_ in table("attribute_review")}
    by_word = {known.lists[row].word: listed for row, listed in lists.items()}
    judged = [name in names for word, names in true.items() for name in by_word.get(word, ())]
    yield Score(f"{subject}, share of entries true (model-labelled)", share(judged))

    shown = []
    for row, listed in lists.items():
        has = (inventory()[column] for column, is_true in stated_attributes(known.lists[row]).items() if is_true)
        colours = [attribute.name for attribute in has if attribute.type == "colour"]
        first_said = [column_of(feature)[0] for feature in known.lists[row].true[:FIRST_FEATURES]]
        if len(colours) == 1 and colours != ["is_colourful"] and columns()[colours[0]] in first_said:
            shown.append(colours[0] in listed)
    yield Score(f"{subject} with one clear colour, share that show it (model-labelled)", share(shown))
