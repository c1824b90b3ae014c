"""The compound networks' noun vectors: the lexicon's senses, reduced, beside a language model's word vectors."""

import re

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.paraphrase import english
from lexsem.models.paraphrase.nouns import Nouns, NounsConfig, flattened
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.packing import pack_nibbles, pack_strings
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.space import Space
from lexsem.training.algebra import principal_axes, ridge
from lexsem.training.teachers import pretrained

MODEL = "facebook/bart-large-mnli"
MEANING_DIMENSIONS, USAGE_DIMENSIONS = 192, 128
PLURAL_WEIGHT = 0.7  # a plural's vector joins its singular's, and pulls it toward the noun


def word_vectors(space: Space) -> tuple[list[str], Tensor]:
    """The listed nouns and adjectives that the language model writes as one token, and their input embeddings."""
    tokenizer, model = pretrained(MODEL, "AutoModelForSequenceClassification")
    whole = {piece[1:]: token for piece, token in tokenizer.get_vocab().items() if re.fullmatch("Ġ[A-Za-z]{2,}", piece)}
    tokens = {word.lower(): whole[word] for word in sorted(whole)}  # lower case sorts last, and wins
    words = [w for w in sorted(tokens) if w in space.index and space.parts_of_speech(space.index[w]) != POS_BITS["v"]]
    table = model.get_input_embeddings().weight.detach().float().cpu()
    singular, plural = (
        table[[tokens.get(form(word), tokens[word]) for word in words]] for form in (str, english.plural)
    )
    centre = singular.mean(0)
    return words, F.normalize(F.normalize(singular - centre) + PLURAL_WEIGHT * F.normalize(plural - centre))


@torch.no_grad()
def build_nouns(space: Space) -> Nouns:
    words, vectors = word_vectors(space)
    usages = F.normalize((vectors - vectors.mean(0)) @ principal_axes(vectors, USAGE_DIMENSIONS))
    senses = torch.cat([flattened(space.terms(batch)) for batch in chunks(words, 2048)])
    axes = principal_axes(senses, MEANING_DIMENSIONS)
    to_meaning = torch.cat([axes, -senses.mean(0, keepdim=True) @ axes])  # the last row is the bias
    to_usage = ridge(senses, usages, 1)
    weights = torch.cat([to_meaning, to_usage], dim=1)
    packed = pack_strings(words)
    codes, steps = pack_nibbles(usages)
    nouns = Nouns(
        NounsConfig(
            senses=space.dimensions,
            meaning=MEANING_DIMENSIONS,
            usage=USAGE_DIMENSIONS,
            words=len(words),
            word_bytes=len(packed),
        )
    )
    nouns.load_state_dict(
        {"project.weight": weights[:-1].T, "project.bias": weights[-1], "words": packed, "codes": codes, "steps": steps}
    )
    return nouns
