"""Runs the examples of the manual."""

import doctest
import re
from pathlib import Path

import pytest

import reprise

ROOT = Path(__file__).parents[2]


@pytest.mark.filterwarnings("ignore::reprise.RepriseWarning")
def test_the_examples_of_the_manual_run(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    namespace: dict[str, object] = {}
    # The example of image search needs photographs and a download.
    source = "\n".join(example for example in examples if "ImageSearch" not in example)
    exec(source, namespace)  # noqa: S102
    assert {"model", "scores"} <= namespace.keys()
    assert [name for name in reprise.cluster.__all__ if f"`{name}`" not in manual] == []
    assert doctest.testmod(reprise) == (0, 2)
