"""How well people know each word in each sense, as the share of its score that it keeps in a list."""

import re
from collections.abc import Iterable
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from wordfreq import zipf_frequency

from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import SAME_MEANING
from lexsem.models.terms.text import key, stems
from lexsem.training.data import features, glossary, wiktionary, wordnet

# On the Zipf scale, where 3 is once in a million words.
SYMBOL = 2.0  # the most for a form that is mostly met as a symbol or an abbreviation
COMMONEST_IN_PHRASE = 4.6
PHRASE_PENALTY, LOST_PER_WORD = 1.4, 0.25  # a phrase is far rarer than its rarest word
LEAST_IF_LABELLED, LABELLED_BONUS = 2.4, 0.8  # our labels were drawn from what people know
# For a phrase or a second name that nothing shows in use: `murphy` is common, but not as a potato.
UNPROVEN_PENALTY = 0.8
INFLECTION_PENALTY = 1.5  # `bringing` is common, but not as a noun
FREQUENCIES, SHARES = [1.0, 4.2, 6.0], [0.45, 0.96, 1.0]
USUAL_SENSE, RARE_SENSE_SHARE = 0.4, 0.5  # a reader takes a word in its usual sense: a flag is no dog's tail
NAME_SHARE = 0.85
VERB_FORM = re.compile(r"[a-z]{2,}(ing|ed)")
Floats = NDArray[np.float64]


@cache
def frequency(form: str) -> float:
    words = form.split()
    rarest: float = min((zipf_frequency(word, "en") for word in words), default=0)
    if len(form) < 3 or not form.replace(" ", "").replace("'", "").isalpha():
        return min(rarest, SYMBOL)
    if len(words) == 1:
        return rarest
    return max(0, min(rarest, COMMONEST_IN_PHRASE) - PHRASE_PENALTY - LOST_PER_WORD * len(words))


def sense_chances(lexicon: Lexicon, entries: NDArray[np.int64]) -> tuple[Floats, Floats, Floats]:
    """For each candidate, the chance that its word is meant: in its sense, in a shade of it, in its word class."""
    tables, odds = lexicon.on_host, np.exp(lexicon.prior.numpy().astype(float))
    exact = odds / np.bincount(entries, odds)[entries]
    in_shades, in_pos, counts = exact.copy(), exact.copy(), np.diff(tables.starts)
    for count in np.unique(counts[counts > 1]):
        runs = tables.starts[:-1][counts == count, None] + np.arange(count)
        for run in np.split(runs, range(1024, len(runs), 1024)):
            vectors = lexicon.sense_vectors(torch.from_numpy(tables.sense[run]))
            is_same_pos = tables.pos[run][:, :, None] == tables.pos[run][:, None]
            is_shade = is_same_pos & (vectors @ vectors.mT > SAME_MEANING).numpy()
            in_shades[run], in_pos[run] = ((mask * exact[run][:, None]).sum(2) for mask in (is_shade, is_same_pos))
    return exact, in_shades, in_pos


def labelled_candidates(lexicon: Lexicon) -> Iterable[int]:
    """The words that our labels describe, each in the sense that it is read in."""
    texts = [(f"{each.word} ({each.hint})" if each.hint else each.word, each.pos) for each in features.feature_norms()]
    texts += [(each.word, "") for each in glossary.words()]
    readings = [lexicon.read(text, pos=pos if pos in ("noun", "verb") else None) for text, pos in texts]
    for batch in chunks([reading for reading in readings if reading.listed], 1024):
        yield from lexicon.embed(batch).candidates[:, 0].tolist()


@cache
def idioms() -> set[str]:
    terms = [each.term for each in wiktionary.definitions()] + [each.term for each in glossary.entries()]
    return {key(term) for term in terms if " " in term}


def penalty(lexicon: Lexicon, form: str, sense: int) -> float:
    """For a word that no label has in this sense."""
    net = wordnet.read()
    if net.counts.get((form, sense)):
        return 0
    if VERB_FORM.fullmatch(form) and any((stem, "v") in net.senses for stem in stems(form, "v")):
        return INFLECTION_PENALTY
    is_first_name = key(lexicon.sense_ids[sense].rsplit(".", 2)[0]) == form
    is_in_use = " " not in form or form in idioms() or bool(lexicon.taxonomy.breadth[sense])
    return 0 if is_first_name and is_in_use else UNPROVEN_PENALTY


@torch.no_grad()
def shares(lexicon: Lexicon, linked: Iterable[int]) -> Floats:
    """For each candidate. `linked` are those that a label gives as an answer."""
    entries, tables = lexicon.candidate_entries().numpy(), lexicon.on_host
    exact, in_shades, in_pos = sense_chances(lexicon, entries)
    is_labelled = np.isin(np.arange(len(entries)), [*linked, *labelled_candidates(lexicon)])
    in_sense = np.array(list(map(frequency, lexicon.forms)))[entries] + np.log10(np.sqrt(exact * in_shades) + 1e-4)
    pairs = zip(entries.tolist(), tables.sense.tolist(), strict=True)
    penalties = np.array([penalty(lexicon, lexicon.forms[entry], sense) for entry, sense in pairs])
    in_sense = np.where(is_labelled, in_sense.clip(min=LEAST_IF_LABELLED) + LABELLED_BONUS, in_sense - penalties)
    read_rightly = np.sqrt(in_shades * exact / in_pos.clip(min=1e-9))  # a list hints at its words' part of speech
    kept = np.interp(in_sense, FREQUENCIES, SHARES) * np.interp(read_rightly, [0, USUAL_SENSE], [RARE_SENSE_SHARE, 1])
    kept[lexicon.case.numpy() > 0] *= NAME_SHARE
    return np.asarray(kept)
