from . import confusions as confusions
from . import counts as counts
from . import diagnosis as diagnosis
from . import grounding as grounding
from . import maps as maps
