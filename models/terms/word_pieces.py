"""BERT's tokenizer, over a bundle's own vocabulary."""

from collections.abc import Iterable

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

MAX_WORD_LENGTH = 100  # as in BERT, a longer word is one unknown piece


class WordPieceTokenizer:
    def __init__(self, pieces: Iterable[str]) -> None:
        ids = {piece: row for row, piece in enumerate(pieces)}
        tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]", max_input_chars_per_word=MAX_WORD_LENGTH))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        # tokenizers 1 encodes only once compiled. Version 0, which transformers requires, has no such step.
        self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self.start = ids["[CLS]"]

    def encode(self, text: str) -> list[int]:
        """The ids of [CLS] and the text's pieces. The library's batch methods would start threads, unsafe in a fork."""
        return [self.start, *self.tokenizer.encode(text).ids]
