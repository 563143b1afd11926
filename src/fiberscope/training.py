"""The optional PyTorch extra: a loss, default networks, training from a grounding, and seed sweeps."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError('this needs PyTorch; in the fiberscope folder, run: pip install ".[torch]"', name="torch")

from fiberscope.models.training.fitting import fit
from fiberscope.models.training.loss import LabelLoss
from fiberscope.models.training.networks import default_network
from fiberscope.models.training.remedies import Remedies
from fiberscope.models.training.sweeping import sweep

__all__ = ["LabelLoss", "Remedies", "default_network", "fit", "sweep"]
