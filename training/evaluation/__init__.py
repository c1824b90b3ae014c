"""The measures of `lexsem evaluate`, and those of `lexsem train --cross-validate`."""
