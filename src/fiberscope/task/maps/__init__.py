"""Maps as users write, combine and read them."""
