"""How often a sentence picks the right sense."""

from collections.abc import Iterator
from typing import Literal

import torch

from lexsem.models.engine import LexSem
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import Reading
from lexsem.training.data import sense_examples, wordnet
from lexsem.training.evaluation.metrics import share
from lexsem.training.recipe import Score

Part = Literal["dev", "test"]


def accuracy(lexicon: Lexicon, readings: list[Reading], right: list[set[int]]) -> float:
    chosen = torch.cat([lexicon.embed(batch).rows[:, 0] for batch in chunks(readings, 512)]).tolist()
    return share([sense in meant for sense, meant in zip(chosen, right, strict=True)])


def first_sense_accuracy(words: list[tuple[str, str]], right: list[set[int]]) -> float:
    """`words` are lemmas with their parts of speech."""
    senses = wordnet.read().senses
    firsts = ((senses.get(word) or senses.get((word[0].replace(" ", "-"), word[1]), [-1]))[0] for word in words)
    return share([first in meant for first, meant in zip(firsts, right, strict=True)])


def in_documents(lexicon: Lexicon, part: Part) -> Score:
    nouns = sense_examples.tagged_nouns(part)
    right = [noun.senses for noun in nouns]
    ours = accuracy(lexicon, [lexicon.read(noun.lemma, noun.sentence, "noun") for noun in nouns], right)
    first = first_sense_accuracy([(noun.lemma, "n") for noun in nouns], right)
    return Score("Senses of nouns in documents (Raganato), accuracy", ours, "first sense", first)


def in_examples(lexicon: Lexicon, part: Part) -> Score:
    """Among all the form's senses. The baseline is told the part of speech, and we are not."""
    examples, synsets = sense_examples.from_wordnet(lexicon, part), wordnet.read().synsets
    right = [{example.sense} for example in examples]
    ours = accuracy(lexicon, [lexicon.read(example.form, example.sentence) for example in examples], right)
    first = first_sense_accuracy([(example.form, synsets[example.sense].pos) for example in examples], right)
    return Score(
        "Sense in context, accuracy on WordNet's examples", ours, "first sense, given the part of speech", first
    )


@torch.no_grad()
def scores(engine: LexSem) -> Iterator[Score]:
    if isinstance(lexicon := engine.networks.space, Lexicon):
        yield in_documents(lexicon, "test")
        yield in_examples(lexicon, "test")
