"""From terms to vectors: the lexicon, the encoder and word vectors."""
