"""Small configs in the form of rsbench's generator."""

import json

LOGIC = """
n_digits: 4
prop_in_distribution: 0.5
xor_rule: no
symbols: [q, p, r]
logic: Xor(p, q) & ~r | Not(Or(p, q, r))
combinations_in_distribution: [0110, "1000"]
"""
ARITHMETIC = """
num_digits: 2
digit_values: [3, 0, 1]
symbols: [b, a]
logic:
  - 2*a - b
  - 2 * a^2 + b
combinations_in_distribution:
  - 0130
"""
KANDINSKY = """
n_figures: 2
n_shapes: 2
shapes: [triangle, square]
colors: [blue, red]
symbols: [s, c, t, d]
logic: Eq(s, t) & Eq(d, 1)
aggregator_symbols: [first, second]
aggregator_logic: first & ~second
combinations_in_distribution:
  - - ["red, square", "blue, square"]
    - ["blue, triangle", "blue, square"]
"""
CLEVR = """
n_samples: 10000
symbols: [c1, s1, m1, z1, c2, s2, m2, z2]
logic: |
  And(
    Ne(c1, c2),
    Eq(z1, z2)
  )
"""
PROPERTIES = json.dumps(
    {"shapes": {"cube": 0}, "sizes": {"big": 0, "tiny": 0}, "colors": {"red": 0, "cyan": 0}, "materials": {"wax": 0}}
)
