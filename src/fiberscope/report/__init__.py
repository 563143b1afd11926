"""Results as text, JSON, pages and pictures. Renderers see results only.

Start with `outline.py`. `outlines` says in words what each result means, `figures` chooses its pictures, and `pictures`
draws them. `terminal.py` and `page.py` then lay out that one outline, and word nothing themselves.
"""
