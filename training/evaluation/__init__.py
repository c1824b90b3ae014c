"""The measures that need no retraining, taken through the public API."""
