"""The verb `group`: the symmetries of the knowledge, in the user's names."""
