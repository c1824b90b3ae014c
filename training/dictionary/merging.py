"""Which entries are senses of their own, and which only repeat or rename a sense that the dictionary has."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.text import key
from lexsem.training.dictionary.entries import Entry

# The cosine with a sense of the same word above which an entry repeats it. Their texts share the word itself, so even
# unrelated senses are somewhat alike. A doubtful sense is dropped: a repeat would take weight from the real one.
SAME_AS_WRITTEN, SAME_AS_MODERN, SAME_AS_ANY = 0.86, 0.5, 0.33
SAME_AS_NEW = 0.55  # the same, between two new senses
MOST_SENSES = 4  # new ones, of one word


class Merged(NamedTuple):
    senses: list[int]  # rows of the entries, in order of their forms
    ids: list[str]
    synonyms: list[tuple[Entry, int]]  # another name, and the row of its sense in the extended lexicon


def listed_senses(lexicon: Lexicon, form: str, pos: str) -> list[int]:
    entry, allowed = lexicon.find(form, POS_BITS[pos])
    candidates = (each for each in lexicon.candidates_of(entry) if lexicon.on_host.pos[each] & allowed)
    return [int(lexicon.on_host.sense[each]) for each in candidates if each not in lexicon.annotations.slurs]


def repeats_wordnet(lexicon: Lexicon, entry: Entry, vector: Tensor) -> bool:
    senses = listed_senses(lexicon, entry.form, entry.pos)
    if not senses:
        return False
    of_wiktionary = SAME_AS_MODERN if entry.is_modern else SAME_AS_ANY
    threshold = SAME_AS_WRITTEN if entry.origin == "labels" else of_wiktionary
    return bool((lexicon.gloss_vectors(lexicon.sense.new_tensor(senses)) @ vector).max() > threshold)


def numbered(entries: Sequence[Entry]) -> list[str]:
    counts, ids = Counter[str](), []
    for entry in entries:
        name = f"{entry.form.replace(' ', '_')}.{entry.pos}"
        counts[name] += 1
        ids.append(f"{name}.x{counts[name]}")
    return ids


def merge(lexicon: Lexicon, entries: Sequence[Entry], vectors: Tensor) -> Merged:
    defined = {key(lemma) for entry in entries if not entry.same_as for lemma in entry.lemmas}
    kept, renamed = defaultdict[tuple[str, str], list[int]](list), list[int]()
    for row, entry in enumerate(entries):
        rivals = kept[entry.form, entry.pos]
        if entry.same_as and (key(entry.same_as) in defined or listed_senses(lexicon, entry.same_as, entry.pos)):
            renamed.append(row)
        elif len(rivals) < MOST_SENSES and not repeats_wordnet(lexicon, entry, vectors[row]):
            has_ours = any(entries[rival].origin == "labels" for rival in rivals)
            threshold = SAME_AS_ANY if has_ours and entry.origin != "labels" else SAME_AS_NEW
            if not rivals or (vectors[rivals] @ vectors[row]).max() <= threshold:
                for lemma in entry.lemmas:
                    kept[key(lemma), entry.pos].append(row)
    senses = sorted({row for rows in kept.values() for row in rows}, key=lambda row: (entries[row].form, row))
    places = {row: place for place, row in enumerate(senses, len(lexicon.table))}
    synonyms = []
    for row in renamed:
        entry = entries[row]
        if kept[entry.form, entry.pos] or lexicon.find(entry.form)[0]:
            continue
        if stored := listed_senses(lexicon, entry.same_as, entry.pos):
            nearest = (lexicon.gloss_vectors(lexicon.sense.new_tensor(stored)) @ vectors[row]).argmax()
            synonyms.append((entry, stored[int(nearest)]))
        elif new := kept[key(entry.same_as), entry.pos]:
            synonyms.append((entry, places[new[0]]))
    return Merged(senses, numbered([entries[row] for row in senses]), synonyms)
