"""Checks the type stubs against the registry. `UPDATE_STUBS=1` rewrites them."""

import inspect
import os
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import pytest

import reprise
from reprise import _registry
from reprise._registry import COLUMN_OPTIONS, RANDOM_STATE, REPRESENTATION, Method, Parameter

SOURCE_DIRECTORY = Path(__file__).parents[1] / "reprise"
HEADER = """\
# Generated from the registry by `UPDATE_STUBS=1 pytest python/tests/test_stubs.py`.

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from numpy.random import RandomState
from numpy.typing import ArrayLike

from reprise._base import Clusterer, Transformer
"""


def format_docstring(text: str) -> str:
    return textwrap.indent('"""' + text.replace("\\", "\\\\") + '\n"""', "    ")


def format_options(name: str, parameters: list[Parameter]) -> str:
    """Formats the keyword arguments that all classes of a module share."""
    fields = [f"    {parameter.name}: {parameter.annotation}" for parameter in parameters]
    return "\n".join([f"class {name}(TypedDict, total=False):", *fields])


def format_class(method: Method, base: str, parameters: list[Parameter]) -> str:
    arguments = [f"{item.name}: {item.annotation} = {item.default!r}" for item in parameters]
    if len(arguments) > 1:
        arguments.insert(1, "*")
    arguments = ["self", *arguments, "**options: Unpack[_Options]"]
    return "\n".join(
        [
            f"class {method.class_name}({base}):",
            format_docstring(_registry.format_docstring(method.summary, parameters)),
            *(f"    {item.name}: {item.annotation}" for item in parameters),
            f"    def __init__({', '.join(arguments)}) -> None: ...",
        ]
    )


def list_cluster_definitions() -> list[str]:
    options = format_options("_Options", [RANDOM_STATE, *REPRESENTATION, *COLUMN_OPTIONS])
    classes = [format_class(item, "Clusterer", item.parameters) for item in _registry.CLUSTERERS]
    return [options, *classes]


def list_transform_definitions() -> list[str]:
    classes = [
        format_class(method, "Transformer", method.parameters + [RANDOM_STATE] * method.is_random)
        for method in _registry.TRANSFORMERS
    ]
    return [format_options("_Options", COLUMN_OPTIONS), *classes]


def list_metric_definitions() -> list[str]:
    definitions = []
    for name in reprise.metrics.__all__:
        function = getattr(reprise.metrics, name)
        signature = re.sub(r"""(?<=[:>] )'(.*?)'""", r"\1", str(inspect.signature(function)))
        definitions.append(f"def {name}{signature}:\n{format_docstring(function.__doc__)}")
    return definitions


def run_ruff(arguments: list[str], path: Path, source: str) -> str:
    command = [sys.executable, "-m", "ruff", *arguments, "--quiet", f"--stdin-filename={path}"]
    return subprocess.check_output(command, input=source, encoding="utf-8")


@pytest.mark.parametrize(
    ("module", "list_definitions"),
    [
        ("cluster", list_cluster_definitions),
        ("metrics", list_metric_definitions),
        ("transform", list_transform_definitions),
    ],
)
def test_stub_matches_the_registry(module: str, list_definitions: Callable[[], list[str]]) -> None:
    path = SOURCE_DIRECTORY / f"{module}.pyi"
    exports = f"__all__ = {getattr(reprise, module).__all__}"
    source = "\n".join([HEADER, exports, *list_definitions()])
    expected = run_ruff(["format"], path, run_ruff(["check", "--fix-only"], path, source))
    if os.environ.get("UPDATE_STUBS"):
        path.write_text(expected, encoding="utf-8")
    assert path.read_text(encoding="utf-8") == expected, (
        f"{path.name} is stale; run UPDATE_STUBS=1 pytest python/tests/test_stubs.py"
    )


def test_every_clustering_method_has_a_documented_class(run_reprise: Callable[..., str]) -> None:
    names = re.findall(r"^(\S+) \(clustering", run_reprise("list", "methods"), re.MULTILINE)
    classes = [getattr(reprise, name) for name in reprise.cluster.__all__]
    assert {item._method for item in classes} == set(names) - {"command", "true-labels"}
    for estimator_class in classes:
        for name in estimator_class().get_params():
            assert f"\n{name} : " in estimator_class.__doc__
