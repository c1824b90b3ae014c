"""The compound networks' noun vectors: the lexicon's senses, reduced, beside a language model's word vectors."""

import re

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.paraphrase import english
from lexsem.models.paraphrase.nouns import Nouns, NounsConfig, flattened
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.packing import pack_nibbles, pack_strings
from lexsem.models.terms.space import POS_BITS, Space
from lexsem.training.algebra import principal_axes, ridge
from lexsem.training.teachers import pretrained

MODEL = "facebook/bart-large-mnli"
MEANING, USAGE = 192, 128
PLURAL = 0.7  # a plural's vector joins its singular's, and pulls it toward the noun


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
    return words, F.normalize(F.normalize(singular - centre) + PLURAL * F.normalize(plural - centre))


@torch.no_grad()
def build_nouns(space: Space) -> Nouns:
    words, vectors = word_vectors(space)
    usages = F.normalize((vectors - vectors.mean(0)) @ principal_axes(vectors, USAGE))
    senses = torch.cat([flattened(space.terms(batch)) for batch in chunks(words, 2048)])
    axes = principal_axes(senses, MEANING)
    weights = torch.cat([torch.cat([axes, -senses.mean(0, keepdim=True) @ axes]), ridge(senses, usages, 1)], dim=1)
    packed, (codes, steps) = pack_strings(words), pack_nibbles(usages)
    nouns = Nouns(
        NounsConfig(senses=space.dimensions, meaning=MEANING, usage=USAGE, words=len(words), word_bytes=len(packed))
    )
    nouns.load_state_dict(
        {"project.weight": weights[:-1].T, "project.bias": weights[-1], "words": packed, "codes": codes, "steps": steps}
    )
    return nouns
