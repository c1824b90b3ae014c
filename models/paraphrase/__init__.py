"""The paraphrase task."""
