"""Finds the simplest map that the rows support, and judges it. Start at `verdict.py`.

`by_concept` says what each output does. `misreadings` tests any map against the rows. A model that is not the identity
is explained by the tables of its heads (`by_head`), or by its outputs with exceptions for single states (`by_state`).
`coverage` says whether the rows suffice for an all-clear, and `evidence` puts a map into the user's names.
"""
