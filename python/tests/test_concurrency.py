"""Tests fitting beside other threads, after `fork`, and under Ctrl-C."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import reprise

POINTS = np.random.default_rng(0).normal(size=(3000, 4))
TIMEOUT_SECONDS = 120
"""Bounds a deadlock; a passing test takes a fraction of a second."""
INTERRUPTED_FIT = """
import _thread, signal, threading
import numpy as np, reprise

# A shell's background job inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
points = np.random.default_rng(0).normal(size=(30_000, 20))
model = reprise.KMeans(200, starts=10_000)
# The timer's thread can run only if the fit, which would take many minutes, releases the GIL.
threading.Timer(0.5, _thread.interrupt_main).start()
try:
    model.fit(points)
except KeyboardInterrupt:
    print(hasattr(model, "labels_"), reprise.KMeans(2).fit_predict([[0], [1], [9]]))
"""


def fit_labels(seed: int) -> list[int]:
    return list(reprise.KMeans(6, random_state=seed).fit(POINTS).predict(POINTS[:50]))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux supports fork without exec")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_forked_process_fits_after_its_parent() -> None:
    expected = list(map(fit_labels, range(4)))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(fit_labels, range(4)).get(TIMEOUT_SECONDS) == expected


def test_threads_and_joblib_workers_give_the_same_labels() -> None:
    expected = list(map(fit_labels, range(4)))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit_labels, range(4))) == expected
    tasks = (joblib.delayed(reprise.KMeans(6, random_state=seed).fit)(POINTS) for seed in range(4))
    models = joblib.Parallel(2, timeout=TIMEOUT_SECONDS)(tasks)
    assert [list(model.predict(POINTS[:50])) for model in models] == expected


def test_ctrl_c_stops_a_fit_and_leaves_the_module_usable() -> None:
    output = subprocess.check_output(
        [sys.executable, "-c", INTERRUPTED_FIT], text=True, timeout=TIMEOUT_SECONDS
    )
    assert output == "False [0 0 1]\n"
