"""The verb `plan`: the cheapest actions that leave no shortcut."""
