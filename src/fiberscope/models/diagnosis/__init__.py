"""After training: the verbs `diagnose`, `compare_runs`, `realign` and `uncertainty`."""
