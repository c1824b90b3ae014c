"""The default recipe for /entailment and /hypernyms, and learning from a user's pairs."""
