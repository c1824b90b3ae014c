"""BERT's tokenizer, over a bundle's own vocabulary."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

MAX_WORD_LENGTH = 100  # as in BERT, a longer word is one unknown piece
REMEMBERED_WORDS = 2**15


class Tokens(NamedTuple):
    ids: list[int]  # of [CLS], and then of the words' pieces
    word_starts: list[int]  # the place of each word's first piece, and then the end of the last


class WordPieceTokenizer:
    def __init__(self, pieces: Iterable[str]) -> None:
        ids = {piece: row for row, piece in enumerate(pieces)}
        tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]", max_input_chars_per_word=MAX_WORD_LENGTH))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        # tokenizers 1 encodes only once compiled. Version 0, which transformers requires, has no such step.
        tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

        def pieces_of(word: str) -> tuple[int, ...]:
            if word.isascii() and word.isalnum() and (whole := ids.get(word.lower())):  # as most words are
                return (whole,)
            return tuple(tokenizer.encode(word).ids)

        # A word at a time: most have been seen before, and the library's batch methods start threads, unsafe in a fork.
        self.pieces_of = lru_cache(REMEMBERED_WORDS)(pieces_of)
        self.start = ids["[CLS]"]

    def encode(self, words: Sequence[str], most: int) -> Tokens:
        """At most so many pieces. A word that has none among them has no start."""
        ids, word_starts = [self.start], []
        for word in words:
            if len(ids) >= most:
                break
            word_starts.append(len(ids))
            ids += self.pieces_of(word[: MAX_WORD_LENGTH + 1])
        return Tokens(ids[:most], [*word_starts, min(len(ids), most)])
