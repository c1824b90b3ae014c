"""Tasks that compare a text or a word with many others."""
