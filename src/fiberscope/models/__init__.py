"""What needs inputs or predictions, and not only a task.

Start with `likelihood`, the probability of a label, on which `training` and `grounding` build. `grounding` finds the
concepts of unannotated inputs, and `diagnosis` says what a trained model learned.
"""
