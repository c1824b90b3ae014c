"""Lets several calls share the encoder's pass over a sentence, as the tasks of the spaCy component do."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate

import torch
from torch import Tensor

from lexsem.models.terms.context import Words
from lexsem.models.terms.transformer import States
from lexsem.models.terms.word_pieces import Tokens

MOST_TEXTS = 512  # about 20 MB of states
Encode = Callable[[Sequence[Words]], States]
remembered: ContextVar[dict[Encode, dict[Words, tuple[Tensor, Tokens]]] | None] = ContextVar("remembered", default=None)


@contextmanager
def shared_reading() -> Iterator[None]:
    """Within this block, and in this thread, the first texts that an encoder reads are not read again."""
    token = remembered.set({})
    try:
        yield
    finally:
        remembered.reset(token)


def read_once(encode: Encode, texts: Sequence[Words]) -> States:
    """`texts` are distinct."""
    if (by_encoder := remembered.get()) is None:
        return encode(texts)
    known, new = by_encoder.setdefault(encode, {}), {}
    if missing := [text for text in texts if text not in known]:
        states = encode(missing)
        spans = zip(missing, map(states.of_text, range(len(missing))), states.tokens, strict=True)
        new = {text: (states.values[rows.start : rows.stop], tokens) for text, rows, tokens in spans}
    values, tokens = zip(*(known.get(text) or new[text] for text in texts), strict=True)
    if len(known) + len(new) <= MOST_TEXTS:
        known |= new
    return States(torch.cat(values), list(tokens), [0, *accumulate(map(len, values))][:-1])
