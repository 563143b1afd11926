"""Charts as SVG, from plain numbers and text. One drawing serves the page, a notebook and a paper."""
