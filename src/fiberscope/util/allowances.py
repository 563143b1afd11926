"""The policy on time: what each kind of work may take.

`Allowance(work, share, at_most)` is a share of the time that is left when the work starts. Work that only adds detail
also has a ceiling in seconds, so that an easy answer is not kept waiting. The ceiling is stated for the default time
limit and grows in proportion to a longer one. The few plain numbers of seconds at the end do not grow: they set the
pace of turns and displays, and no answer is cut short by them.
"""

from fiberscope.util.clock import Allowance

# Engines
SUPPORT_SIZE = Allowance("counting the observed states", 0.25)
FIBERS = Allowance("splitting the states by label", 0.75)
ALL_FIBERS_AT_ONCE = Allowance("summing out the concepts", 0.8)
DECISION = Allowance("the search for a shortcut")
FIRST_SEARCH = Allowance("the search for a shortcut", 0.5)
COUNT = Allowance("the count")
COUNT_BEFORE_SEARCH = Allowance("the count", 0.9)
COUNT_BEFORE_ESTIMATE = Allowance("the count", 0.8)
WORKER = Allowance("a worker's part", 0.9)
QUICK_BOUNDS = Allowance("the quick bounds", 0.5)
ESTIMATE = Allowance("the estimate")
ESTIMATE_PLANS = Allowance("preparing the estimate", 0.3)
RELAXED_COUNT = Allowance("the upper bound", 0.3)
USED_CONCEPTS = Allowance("finding the concepts that matter", 0.2)
WHOLE_GROUP = Allowance("the symmetry group")
GROUP_OF_ALL_STATES = Allowance("the symmetry group", 0.5)
BLOCKS_OF_SUBGROUP = Allowance("finding interchangeable values", 0.5, 5.0)
SUBGROUP = Allowance("finding symmetries to speed up the count", 0.5, 1.0)
FIRST_SYMMETRIES = Allowance("finding a first symmetry", 0.3, 0.15)
PROPAGATION_FIRST = Allowance("propagation alone", 0.5, 1.5)
PROPAGATION_BEFORE_CLAUSES = Allowance("propagation alone", 0.3, 0.5)
PROPAGATION_BESIDE_SHORTCUTS = Allowance("propagation alone", 0.3, 0.02)
RESIDUES_FIRST = Allowance("linear algebra alone", 0.5, 1.5)
RANKING_FIRST = Allowance("ranking the cells alone", 0.3, 0.15)
SPANNING_ROWS = Allowance("checking whether the rows stand for all states", 0.5, 2.0)
COVERING_ROWS = Allowance("finding rows that stand for all observed states", 0.3, 3.0)
POSSIBLE_IMAGES = Allowance("finding what each value can become", 0.8)
IMAGES_BEFORE_SWEEP = Allowance("finding what each value can become", 0.3)
IMAGES_AFTER_PROPAGATION = Allowance("finding what each value can become", 0.3, 0.1)
SHRINKING = Allowance("simplifying a shortcut", 0.2, 0.3)
SECOND_STATES = Allowance("finding other states with the same label", 0.3)
SLIPS = Allowance("trying small changes", 0.3, 1.0)
EXACT_SHORTCUTS = Allowance("the search without a tolerance", 0.5)
EXACT_COUNT = Allowance("the count without a tolerance", 0.2)
UNIFORM_SAMPLER = Allowance("preparing uniform draws", 0.5)

# Audit and count
CONSTANT_LABELS = Allowance("the check for constant labels", 0.1, 1.0)
RENAMINGS = Allowance("counting the renamings", 1.0, 0.5)
ROUGH_COUNT = Allowance("the count", 0.2, 2.0)
AUDIT_COUNT = Allowance("the count", 0.6)
CONFUSIONS = Allowance("finding the concepts at risk", 0.5)
MARGIN = Allowance("the margin", 0.3, 2.0)
MARGIN_BESIDE_SHORTCUTS = Allowance("the margin", 0.3, 0.2)
MARGIN_BY_SLIPS = Allowance("the margin of small changes", 0.4)
MARGIN_SEARCH = Allowance("the search for the margin")
MARGIN_EXAMPLE = Allowance("the example for the margin", 1.0, 1.0)
FREEDOM = Allowance("finding what a learned label layer leaves free", 0.4)
FREE_SET = Allowance("the smallest set of concepts", 0.5, 0.5)
FITS = Allowance("fitting the recorded labels", 0.4)
REORDERING = Allowance("trying other orders of the columns", 0.5, 1.0)
BEST_FIT = Allowance("the best fit to the recorded labels", 1.0, 1.0)
FIT_SEARCH = Allowance("the search for a better fit")
NARROWER_FIT = Allowance("the best fit under narrower heads", 0.6)
AUDIT_FIX = Allowance("the search for the cheapest fix", 0.5, 3.0)
COUNT_BEFORE_RECOUNTS = Allowance("the count", 0.6)
RECOUNT = Allowance("the count on fewer examples")
RECOUNT_BESIDE_SHORTCUTS = Allowance("the count on fewer examples", 0.5, 0.3)
THIN_MARGIN = Allowance("the margin", 0.3, 0.05)  # `count` must stay quick
THIN_MARGIN_WITH_REPEATS = Allowance("the margin", 0.3, 0.3)  # data with rare and common rows is where margins are thin
LABEL_VALUES = Allowance("listing the values of a label", 1.0, 0.5)
OTHER_LEARNED_COUNT = Allowance("the count under other heads", 1.0, 0.15)  # its bounds come at once, the number seldom
OTHER_ARCHITECTURES = Allowance("comparing architectures")
OTHER_ARCHITECTURE = Allowance("the count under other heads", 1.0, 2.0)

# Shortcuts and groups
EXAMPLES = Allowance("the search for more examples", 0.3, 3.0)
EXAMPLE_BEYOND_THE_DATA = Allowance("checking an example on unobserved states", 0.3)
CHOOSING_EXAMPLES = Allowance("choosing the examples")
CHANGED_LABEL = Allowance("the search for a changed label", 1.0, 1.0)
CHECKING_A_MAP = Allowance("checking the map", 0.7)
COUNT_BEFORE_LISTING = Allowance("the count", 0.2, 1.0)
GROUP = Allowance("the symmetry group", 0.9)
GROUP_GENERATORS = Allowance("the search for symmetries", 0.8)
GROUP_FIBERS = Allowance("describing the fibers", 0.3, 2.0)
CAUSE_COUNT = Allowance("the count behind the causes", 0.4, 5.0)
CAUSE_EXAMPLE = Allowance("finding a shortcut that the data cause", 0.5, 5.0)
BACKGROUND = Allowance("the pictures' background", 0.4)
BACKGROUND_FIBERS = Allowance("describing the fibers", 0.9)

# Plan
PLAN_VERDICT = Allowance("the search for a shortcut", 0.5)
PLAN_SEARCH = Allowance("the search for the cheapest plan", 0.85)
PLAN_SEARCH_BEFORE_STEPS = Allowance("the search for the cheapest plan", 0.3)
PLAN_STEPS = Allowance("counting after each step", 0.95)
LEVER = Allowance("the plan with one lever")
LABELS_LEVER = Allowance("the plan with annotations", 0.5)
MODEL_CHANGE = Allowance("the plan after a change of model")
PLAN_PROOF = Allowance("the proof that the plan is cheapest")
PROOF_BY_STATE = Allowance("the proof that the plan is cheapest", 0.5)
HITTING_SET = Allowance("the cheapest hitting set")
COVER_OF_A_SAMPLE = Allowance("the best plan for a sample of states", 0.25, 0.3)
SIMPLER_PLAN = Allowance("simplifying the plan", 0.5, 0.5)
HARVEST_SYMMETRIES = Allowance("collecting shortcuts from symmetries", 0.25)
HARVEST_SOLVER = Allowance("collecting shortcuts from the solver", 1.0, 0.3)
STEP_COUNT = Allowance("the count after a step", 0.5)
PLAN_COUNT = Allowance("the count", 0.1, 4.0)
COUNT_BEFORE_STEPS = Allowance("the count", 0.2)
COVER = Allowance("covering the values at risk", 0.9)
PLAN_PROOFS = Allowance("the proofs that the plans are cheapest", 0.25)
MIX = Allowance("the plan that mixes levers")
VALUES_AT_RISK = Allowance("finding the values at risk", 0.5)
PLAN_CONDITIONS = Allowance("checking the plan against the gate's conditions", 0.7)
FORCED_CELLS = Allowance("the lower bound on the cost", 0.25)
STEP_CHOICE = Allowance("choosing the next step")
STEP_SAMPLE = Allowance("drawing maps to choose a step", 0.1, 0.5)
PLAN_BOUND = Allowance("the lower bound on the cost", 0.2, 0.5)
SURVIVOR = Allowance("describing a shortcut that survives", 1.0, 1.0)
MODEL_EXAMPLES = Allowance("the search for examples", 0.2)
MODEL_COUNT = Allowance("the count under other heads", 1.0, 2.0)
FULL_SUPPORT = Allowance("the count on all states", 0.1, 0.5)

# Compare
COMPARED_COUNT = Allowance("the count")
COMPARED_COUNTS = Allowance("the counts on the workers")

# Trained models
EVIDENCE = Allowance("the search for a changed label", 0.5)
REALIGNING = Allowance("realigning with the rules", 0.8)
DISPUTES = Allowance("comparing the runs", 0.5)
ROWS_TO_ANNOTATE = Allowance("choosing the rows to annotate", 1.0, 2.0)
EXACT_AMBIGUITY = Allowance("listing the admissible maps", 0.3, 3.0)
AMBIGUITY_DRAWS = Allowance("drawing admissible maps", 0.5)
ENOUGH_DRAWS = Allowance("drawing admissible maps", 1.0, 3.0)

# Seconds that do not grow
TURN = 0.02  # of a method that can pause
TURN_OF_SYMMETRY_SEARCH = 0.1  # the first; such a search starts afresh each time
TURN_OF_VERDICT = 0.2  # likewise
SEARCH_BEFORE_COUNT = 0.2
BEFORE_LATER_METHODS = 0.03, 0.3  # at least and at most
ENCODING_AN_EDGE = 4e-6  # of a diagram, as clauses for one row
MOST_ENCODING_ALONE = 1.0
LEAST_PROPAGATION_BEFORE_CLAUSES = 0.15
BEFORE_BETTER_ORDER = 0.04  # most sweeps are over by then
BEFORE_WORKERS = 0.3  # about what it takes to start them
SHORTEST_WITH_ESTIMATE = 2.5  # a shorter limit is better spent on the count itself
POLL = 0.002  # between looks at another process
GROUNDING_A_PROGRAM = 60  # reading a file has no time limit of its own
CONNECTING = 10  # to a Dask scheduler
BEFORE_PROGRESS = 0.7
PROGRESS_FRAME = 0.2
