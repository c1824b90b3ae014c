"""A team's own terms: from their table to senses and words of the lexicon."""
