"""How likely a string is as a slip for some word, and how likely it is as a new word."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

VOWELS = "aeiouy"
KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
NEIGHBOURS = {pair for row in KEYBOARD for a, b in pairwise(row) for pair in (a + b, b + a)}
SOUND_ALIKE = {
    pair for two in ("ck", "cs", "sz", "ct", "st", "mn", "dt", "gj", "bp", "fv") for pair in (two, two[::-1])
}

# The log probability that a misspelling has one particular slip of each kind.
UNDOUBLED, DROPPED, SWAPPED, DOUBLED = -1.5, -3.3, -3.3, -4.3
ADDED_LIKELY, ADDED_OTHER = -6.3, -8.3  # a vowel, a neighbouring key or a repeat of a nearby letter; any other
WRONG_VOWEL, WRONG_SOUND, WRONG_KEY, WRONG_OTHER = -5.0, -5.8, -7.0, -9.5
AT_START, AT_END = -2.0, -1.0  # people get the ends of a word right, and that is where related words differ

LETTERS = 27  # with the space between words
ORDER = 4
SMOOTHING = 5  # the weight of a shorter history's estimate, in observations
LEAST_PROBABILITY = 0.002


def slips(typed: str, meant: str, at: int) -> Iterator[tuple[float, int, int]]:
    """Each slip that explains a difference at `at`: its log probability, and the letters that it uses of each word."""
    got, wanted, previous = typed[at : at + 1], meant[at : at + 1], typed[at - 1 : at]
    if wanted:
        yield UNDOUBLED if wanted == previous else DROPPED, 0, 1
    if got:
        is_likely = got in VOWELS + typed[max(at - 2, 0) : at] + meant[at : at + 3]
        is_likely = is_likely or previous + got in NEIGHBOURS or got + wanted in NEIGHBOURS
        yield DOUBLED if got == previous else ADDED_LIKELY if is_likely else ADDED_OTHER, 1, 0
    if got and wanted:
        if got in VOWELS and wanted in VOWELS:
            yield WRONG_VOWEL, 1, 1
        elif got + wanted in SOUND_ALIKE:
            yield WRONG_SOUND, 1, 1
        else:
            yield WRONG_KEY if got + wanted in NEIGHBOURS else WRONG_OTHER, 1, 1
        if typed[at : at + 2] == meant[at : at + 2][::-1]:
            yield SWAPPED, 2, 2


def log_likelihood(typed: str, meant: str, most_slips: int) -> float:
    """The log probability of typing one word for another, by the likeliest slips."""
    if typed == meant:
        return 0
    if not most_slips:
        return -math.inf
    at = next(place for place, (got, wanted) in enumerate(zip(f"{typed} ", f"{meant} ", strict=False)) if got != wanted)
    best = -math.inf
    for chance, of_typed, of_meant in slips(typed, meant, at):
        rest = typed[at + of_typed :]
        if (repaired := meant[: at + of_meant] + rest) == meant or most_slips > 1:
            place = AT_START if at == 0 else AT_END if not rest and chance != SWAPPED else 0
            best = max(best, chance + place + log_likelihood(repaired, meant, most_slips - 1))
    return best


class LetterModel:
    """The probability of each letter given the three before it, from a list of lower-case words."""

    def __init__(self, words: Iterable[str]) -> None:
        gap = " " * (ORDER - 1)
        letters = np.frombuffer(f"{gap}{gap.join(words)} ".encode(), np.uint8) % 32  # a space is 0, and `a` is 1
        codes = np.zeros(len(letters) - ORDER + 1, np.int32)
        for at in range(ORDER):
            codes = codes * LETTERS + letters[at : at + len(codes)]
        counts = np.bincount(codes, minlength=LETTERS**ORDER).astype(np.float32).reshape([LETTERS] * ORDER)
        counts[..., 0, 0] = 0  # the gaps
        chances = np.full(LETTERS, 1 / LETTERS, np.float32)
        for forgotten in reversed(range(ORDER)):
            seen = counts.sum(tuple(range(forgotten)))
            chances = (seen + SMOOTHING * chances) / (seen.sum(-1, keepdims=True) + SMOOTHING)
        self.table = np.log(chances.clip(min=LEAST_PROBABILITY)).ravel()

    def log_probability(self, word: str) -> float:
        code, total = 0, 0.0
        for letter in f"{word} ".encode():
            code = (code * LETTERS + letter % 32) % LETTERS**ORDER
            total += self.table.item(code)
        return total
