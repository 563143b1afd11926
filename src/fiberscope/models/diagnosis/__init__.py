"""After training: the verbs `diagnose`, `compare_runs`, `realign` and `uncertainty`. Start at `diagnose.py`.

`reading` turns files and arrays into rows, `explaining` finds the simplest map that the rows support and judges it,
`measures` has the scores, and `realigning` undoes the map. `chance.py` states what counts as proof.
"""
