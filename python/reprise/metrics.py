"""A function for each metric. A score that is undefined is NaN.

In `labels_pred`, -1 is noise. In `labels_true`, a missing value marks a row of unknown class.
"""

from reprise._metrics import build_metric
from reprise._registry import METRICS

_functions = {function.__name__: function for function in map(build_metric, METRICS)}
globals().update(_functions)
__all__ = list(_functions)
