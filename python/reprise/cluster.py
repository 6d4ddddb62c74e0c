"""A scikit-learn estimator for each clustering method."""

from reprise._base import Clusterer
from reprise._registry import CLUSTERERS, COLUMN_OPTIONS, RANDOM_STATE, REPRESENTATION, build_class

__all__ = [method.class_name for method in CLUSTERERS]

for _method in CLUSTERERS:
    globals()[_method.class_name] = build_class(
        _method, Clusterer, __name__, [RANDOM_STATE, *REPRESENTATION, *COLUMN_OPTIONS]
    )
