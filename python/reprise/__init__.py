"""Clustering of mixed tables and images, as scikit-learn estimators.

>>> import reprise
>>> reprise.KMeans(n_clusters=2).fit_predict([[0.0], [0.1], [0.2], [9.0]])
array([0, 0, 0, 1])
"""

from reprise._native import RepriseWarning as RepriseWarning
from reprise._native import __version__ as __version__

# Importing `typing` would double the start-up time of the `reprise` command.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from reprise import metrics as metrics
    from reprise._images import ImageSearch as ImageSearch
    from reprise._specs import run_spec as run_spec
    from reprise.cluster import *
    from reprise.transform import *
else:

    def __getattr__(name: str) -> object:
        """Imports scikit-learn and pandas, which take a second, at the first use of the API."""
        from importlib import import_module

        if name == "__all__":
            modules = map(import_module, ["reprise.cluster", "reprise.transform"])
            names = [name for module in modules for name in module.__all__]
            return [*names, "ImageSearch", "RepriseWarning", "metrics", "run_spec"]
        if name in ("cluster", "metrics", "transform"):
            return import_module(f"reprise.{name}")
        if name == "run_spec":
            return import_module("reprise._specs").run_spec
        if name == "ImageSearch":
            return import_module("reprise._images").ImageSearch
        if name[:1].isupper():
            for module in map(import_module, ["reprise.cluster", "reprise.transform"]):
                if name in module.__all__:
                    return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module 'reprise' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
