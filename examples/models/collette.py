"""The observational models with the parameters of Collette et al. (2017): beta from 2 to 22, and theta.

sociolab fit data --models examples/models/collette.py --method ml --out fit
"""

from sociolab.analysis.paradigms.observational.models import PUBLISHED

MODELS = PUBLISHED
