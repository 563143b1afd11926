"""From inputs, labels and a few annotations to the concepts of every example. Start at `ground.py`.

Inputs are told apart first (`features`, `groups`) and named second (`namings`), since a network that gets one
annotated image learns that image and misreads its kin. `by_groups` does so for heads with few values, `by_committee`
serves the others, and `settling` decides whether the result may be called settled.
"""
