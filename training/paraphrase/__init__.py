"""The recipes for /paraphrase, and learning from a user's compounds."""
