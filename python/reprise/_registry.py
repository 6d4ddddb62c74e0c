"""Builds classes, signatures and docstrings from the Rust parameter structs."""

import dataclasses
import json
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from reprise import _native

ACRONYMS = {
    *("dbscan", "ekp", "famd", "fcm", "fdca", "fpc", "gm", "hdbscan", "iwkm", "kamila", "kl"),
    *("mdacc", "ocil", "optics", "pam", "pca", "sbac", "tgca", "umap", "wfk"),
}
RENAMED_KEYS = {"k": "n_clusters", "lambda": "lambda_", "transform": "wavelet_transform"}
"""scikit-learn's name for `k`, and names that are not a keyword or an estimator's method."""
DEFAULT_CLUSTER_COUNT = 8
"""The `n_clusters` of a method that requires one, as in scikit-learn's `KMeans`."""
JSON_TYPES = {"integer": "int", "number": "float", "boolean": "bool", "string": "str"}
COLUMN_OPTION_TYPES = {
    **dict.fromkeys(["numeric", "categorical", "ordinal", "ignore"], "str | Iterable[str | int]"),
    **dict.fromkeys(["missing", "not_missing"], "str | Iterable[object]"),
    "levels": "Mapping[Any, Iterable[object]]",
}


@dataclass(frozen=True)
class Parameter:
    """A parameter of a Python class or function."""

    key: str
    """Its name in specs."""
    default: Any
    annotation: str
    description: str

    @property
    def name(self) -> str:
        return RENAMED_KEYS.get(self.key, self.key)


@dataclass(frozen=True)
class Method:
    """A clustering method or a transformer."""

    key: str
    summary: str
    parameters: list[Parameter]
    is_random: bool

    @property
    def class_name(self) -> str:
        words = self.key.split("-")
        name = "".join(word.upper() if word in ACRONYMS else word.title() for word in words)
        return name.replace("Spectralcat", "SpectralCAT")


def _list_types(schema: dict[str, Any]) -> list[str]:
    alternatives = [item for key in ("anyOf", "oneOf", "allOf") for item in schema.get(key, [])]
    if alternatives:
        return [name for alternative in alternatives for name in _list_types(alternative)]
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    if choices:
        return [json.dumps(choice) for choice in choices if choice is not None]
    types = schema.get("type", [])
    types = [types] if isinstance(types, str) else types
    return [JSON_TYPES.get(name, "Any") for name in types if name != "null"]


def _parse_parameter(field: dict[str, Any]) -> Parameter:
    key, default, types = field["name"], field["default"], _list_types(field["schema"])
    description = field["description"]
    if key == "k" and field["required"]:
        default = DEFAULT_CLUSTER_COUNT
    if literals := [name for name in types if name.startswith('"')]:
        types = [
            *(name for name in types if name not in literals),
            f"Literal[{', '.join(literals)}]",
        ]
    elif key in COLUMN_OPTION_TYPES:
        types, default = [COLUMN_OPTION_TYPES[key]], None
    elif {"int", "float"} & set(types):
        description += f" Values: {field['allowed_values']}."
    annotation = " | ".join(types + ["None"] * (default is None))
    return Parameter(key, default, annotation, description.replace("`k`", "`n_clusters`"))


def _parse_method(entry: dict[str, Any]) -> Method:
    summary = f"{entry['summary']}.\n\nSource: {entry['source']}."
    if entry["reconstruction"]:
        summary += " This is a reconstruction: the publication leaves some steps open."
    parameters = list(map(_parse_parameter, entry["parameters"]))
    return Method(entry["name"], summary, parameters, entry["is_random"])


_DESCRIPTION = json.loads(_native.describe_registry())

CLUSTERERS = list(map(_parse_method, _DESCRIPTION["clusterers"]))
TRANSFORMERS = list(map(_parse_method, _DESCRIPTION["transformers"]))
METRICS: list[dict[str, Any]] = _DESCRIPTION["metrics"]
REPRESENTATION = list(map(_parse_parameter, _DESCRIPTION["representation"]))
COLUMN_OPTIONS = list(map(_parse_parameter, _DESCRIPTION["column_options"]))
RANDOM_STATE = Parameter(
    "random_state",
    0,
    "int | RandomState | None",
    "The seed, as in `reprise cluster --seed`. It is drawn from a `RandomState`, or for None from "
    "NumPy's global generator.",
)


def format_docstring(summary: str, parameters: Iterable[Parameter], footer: str = "") -> str:
    """Formats a docstring in the numpydoc style."""
    sections = [textwrap.fill(paragraph, 92) for paragraph in summary.split("\n\n")]
    lines = []
    for parameter in parameters:
        lines.append(f"{parameter.name} : {parameter.annotation}, default={parameter.default!r}")
        lines += textwrap.wrap(
            parameter.description, 92, initial_indent=" " * 4, subsequent_indent=" " * 4
        )
    if lines:
        sections.append("\n".join(["Parameters", "----------", *lines]))
    return "\n\n".join([*sections, footer]).strip()


def build_class(method: Method, base: Any, module: str, shared: list[Parameter]) -> type:
    """Creates the subclass of `base` for `method`. Only its first parameter can be positional."""
    parameters = method.parameters + shared
    fields = [
        (item.name, item.annotation, dataclasses.field(default=item.default, kw_only=index > 0))
        for index, item in enumerate(parameters)
    ]
    settings = [item for item in parameters if item not in [RANDOM_STATE, *COLUMN_OPTIONS]]
    namespace = {
        "__doc__": format_docstring(method.summary, parameters, base._attribute_documentation),
        "_method": method.key,
        "_setting_keys": {item.name: item.key for item in settings},
    }
    estimator_class = dataclasses.make_dataclass(
        method.class_name, fields, bases=(base,), namespace=namespace, eq=False, repr=False
    )
    estimator_class.__module__ = module
    return estimator_class
