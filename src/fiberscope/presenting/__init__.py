"""The verbs `to_html`, `save_html` and `plots`, and the further analysis that only pictures need."""
