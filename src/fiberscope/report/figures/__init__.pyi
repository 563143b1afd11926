from . import confusions as confusions
from . import counts as counts
from . import maps as maps
