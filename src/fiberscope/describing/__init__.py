"""What the engines find, in the user's names."""
