"""The entailment and hypernyms tasks."""
