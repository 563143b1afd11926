"""What each result says, in plain words: is there a problem, an example, what to do next, what was assumed."""
