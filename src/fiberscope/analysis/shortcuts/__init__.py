"""The verb `shortcuts`: list them, sample them, or test a map."""
