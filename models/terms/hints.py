"""What the dictionary makes of a term's hint and context, apart from what the encoder reads in them."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from torch import Tensor

from lexsem.models.runtime.devices import upload_arrays
from lexsem.models.terms.context import around, bare_words
from lexsem.models.terms.dictionary import Dictionary
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.sense_table import sum_rows

HINT_WEIGHT, CONTEXT_WEIGHT = 20, 8  # from a sense's cosine with the words of each to its log odds
WORD = re.compile("[A-Za-z]{3,}")


def with_nearby_words(dictionary: Dictionary, readings: Sequence[Reading], evidence: Tensor) -> Tensor:
    """Add evidence from the listed words in each hint and context: a sense gains by lying near them."""
    if not any(reading.hint or reading.context for reading in readings):
        return evidence
    entry_of = cache(lambda word: dictionary.find(word)[0])
    row_of, rows, weights, offsets = dict[str, int](), list[int](), list[float](), []
    for reading in readings:
        offsets.append(len(rows))
        if reading.hint or reading.context:
            hint = [reading.hint] if entry_of(reading.hint) else WORD.findall(reading.hint)
            nearby = [word for word in WORD.findall(around(reading.form, reading.context)) if len(word) > 3]
            for texts, weight in (hint, HINT_WEIGHT), (nearby, CONTEXT_WEIGHT):
                found = [text for text in texts if entry_of(text) not in (0, reading.entry)]
                rows += [row_of.setdefault(text, len(row_of)) for text in found]
                weights += [weight / len(found) ** 0.5 for _ in found]
    if not rows:
        return evidence
    vectors = dictionary.embed([Reading(text, text, entry_of(text), True) for text in row_of]).blends
    bags = upload_arrays(np.array(rows), np.array(offsets), np.array(weights), device=evidence.device)
    return evidence + sum_rows(vectors, *bags)


def without_needless_context(dictionary: Dictionary, reading: Reading) -> Reading:
    """A term with one candidate has no use for its hint or its sentence."""
    is_unambiguous = reading.guided and len(dictionary.candidates_of(reading.entry)) < 2
    return reading._replace(hint="", context="") if is_unambiguous else reading


def as_inflected(dictionary: Dictionary, reading: Reading) -> Reading:
    """With the irregular form that its sentence has, by which the encoder finds it there: `mice` for `mouse`."""
    if not reading.listed or reading.form.lower() in bare_words(reading.context):
        return reading
    words = WORD.findall(reading.context.lower())
    irregular = (word for word in words if dictionary.aliases.get(word, ("",))[0] == dictionary.forms[reading.entry])
    return reading._replace(form=next(irregular, reading.form))
