"""Results as HTML: which words and pictures each one gets, and the page around them."""
