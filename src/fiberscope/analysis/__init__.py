"""The verbs that need only a task."""
