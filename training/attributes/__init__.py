"""The default recipe for /attributes and /similarity, and learning from a user's norms."""
