"""scikit-learn transformers: the mixed distance, kernel PCA and UMAP."""

from reprise._base import Transformer
from reprise._registry import COLUMN_OPTIONS, RANDOM_STATE, TRANSFORMERS, build_class

__all__ = [method.class_name for method in TRANSFORMERS]

for _method in TRANSFORMERS:
    _shared = [RANDOM_STATE] * _method.is_random + COLUMN_OPTIONS
    globals()[_method.class_name] = build_class(_method, Transformer, __name__, _shared)
