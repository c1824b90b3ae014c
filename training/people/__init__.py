"""What keeps answers from demeaning people: the annotations of the dictionary, and the roles of terms."""
