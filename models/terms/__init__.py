"""From text to senses and vectors."""
