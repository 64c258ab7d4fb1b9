"""Fast-scan voltammetry as in Batten et al. (2024): from pCLAMP sweeps to dopamine and serotonin results.

Only `ensemble`, `training` and `evaluation` need the voltammetry extra, so they are not imported here.
"""

from .api import Results, analyse
from .calibration import Calibration, read_calibration
from .epochs import cut_epochs
from .sweeps import Sweeps

__all__ = ["Calibration", "Results", "Sweeps", "analyse", "cut_epochs", "read_calibration"]
