"""Data set readers, lexicon building, training and evaluation."""
