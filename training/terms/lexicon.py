"""Build the lexicon from WordNet."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.runtime.packing import pack_nibbles, pack_strings
from lexsem.models.terms.reading import ANY_POS, POS_BITS
from lexsem.training.algebra import principal_axes
from lexsem.training.data import wordnet
from lexsem.training.recipe import Run, Score, Trained
from lexsem.training.teachers import embed
from lexsem.training.terms import senses

GLOSS_DIMENSIONS = 256


def reduce(vectors: Tensor, tensors: dict[str, Tensor]) -> Tensor:
    """The teacher's sentence vectors, as unit vectors in the gloss half of the lexicon's space."""
    return F.normalize((vectors - tensors["centre"]) @ tensors["components"].float())


def starts(counts: list[int]) -> Tensor:
    return torch.tensor([0, *counts]).cumsum(0).int()


def taxonomy(synsets: list[wordnet.Synset]) -> dict[str, Tensor]:
    lineages = [*map(wordnet.ancestors, range(len(synsets))), {}]
    inner = {sense: row for row, sense in enumerate(sorted({above for lineage in lineages for above in lineage}))}
    parts = {
        part * len(lineages) + whole
        for part, synset in enumerate(synsets)
        for symbol in (wordnet.PART_OF, wordnet.SUBSTANCE_OF, wordnet.MEMBER_OF)
        for whole in synset.links.get(symbol, [])
    }
    return {
        "inner": torch.tensor(list(inner)),
        "ancestor_starts": starts([len(lineage) for lineage in lineages]),
        "ancestors": torch.tensor([inner[above] for lineage in lineages for above in lineage], dtype=torch.int16),
        "ancestor_steps": torch.tensor([step for lineage in lineages for step in lineage.values()], dtype=torch.uint8),
        "part_keys": torch.tensor(sorted(parts)),
    }


def train(run: Run) -> Trained:
    synsets = wordnet.read().synsets
    glosses = embed([synset.text for synset in synsets])
    components = principal_axes(glosses, GLOSS_DIMENSIONS).flip(1)
    tensors = {"centre": glosses.mean(0), "components": components.half().contiguous()}
    codes, steps = pack_nibbles(F.pad(reduce(glosses, tensors), (0, 0, 0, 1)))

    forms, aliases = senses.dictionary()
    priors, case_bonus, accuracy = senses.priors(glosses)
    entry = {form: row for row, form in enumerate(["", *forms])}
    candidates = [senses.as_shown(form, candidate) for form, listed in forms.items() for candidate in listed]
    columns = {  # each begins with the empty entry's one candidate
        "sense": ([len(synsets), *(c.sense for c in candidates)], torch.int32),
        "lemma": ([0, *(entry[c.lemma] for c in candidates)], torch.int32),
        "rank": ([0, *(c.rank for c in candidates)], torch.uint8),
        "pos": ([ANY_POS, *(POS_BITS[c.pos] for c in candidates)], torch.uint8),
        "case": ([0, *(c.case for c in candidates)], torch.uint8),
        "entry_pos": ([0, *(sum({POS_BITS[c.pos] for c in listed}) for listed in forms.values())], torch.uint8),
    }
    tensors |= {name: torch.tensor(values, dtype=dtype) for name, (values, dtype) in columns.items()}
    tensors |= taxonomy(synsets) | {
        "codes": codes,
        "steps": steps,
        "starts": starts([1, *map(len, forms.values())]),
        "prior": torch.cat([priors.get(form, torch.zeros(1)) for form in entry]).half(),
        "case_bonus": case_bonus,
        "forms": pack_strings(entry),
        "aliases": pack_strings(f"{form}\t{usual}\t{pos}" for form, (usual, pos) in aliases.items()),
        "sense_ids": pack_strings([*wordnet.sense_ids(), ""]),
        "glosses": pack_strings([*(synset.gloss for synset in synsets), ""]),
    }
    score = Score(
        "Usual sense of an ambiguous form, accuracy (model-labelled)",
        accuracy["ours"],
        "first sense",
        accuracy["first"],
    )
    return Trained(tensors, ["wordnet", "brysbaert", "labels"], [score])
