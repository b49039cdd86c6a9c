import copy
import pickle
import pickletools
from functools import partial

import numba
import numpy as np
import pytest
from numpy.testing import assert_equal

from lab.sampling import mala
from lab.sampling._functions import compiled_call
from lab.sampling.posteriors import LogisticRegression, TiedMixture
from lab.sampling.targets import Banana, DoubleWell, Gaussian, GaussianMixture, Target

TARGETS = [
    Gaussian([1.2, 0.6], [[1.3, 0.9], [0.9, 1.3]]),
    Banana(0.5, 2),
    DoubleWell(3, 2, 0.5),
    GaussianMixture([[-1, 0], [2, 1]], [0.5, 2], [1, 3]),
    LogisticRegression([[1, 0.5], [1, -1], [1, 2]], [1, 0, 0], 2.0),
    TiedMixture([0.3, -1.0, 2.5]),
]
POINT = np.array([0.3, -0.2])
each_target = pytest.mark.parametrize("target", TARGETS, ids=lambda target: type(target).__name__)


def calls(target):
    """Each compiled function of a target, with arguments for it."""
    yield target, (POINT,)
    if hasattr(target, "preconditioner"):
        yield target.preconditioner, (POINT,)
    if hasattr(target, "data"):
        yield target.prior_gradient, (POINT,)
        yield target.likelihood_gradient, (POINT, target.data)


def packages(value):
    """The packages that loading a pickle of the value imports. Protocol 3 spells them out."""
    operations = pickletools.genops(pickle.dumps(value, protocol=3))
    return {name.split()[0].split(".")[0] for op, name, _ in operations if op.name == "GLOBAL"}


@each_target
def test_a_pickle_holds_no_bytecode(target):
    for function, _ in calls(target):
        assert packages(function) | packages(function.compiled) <= {"lab", "numpy"}
    assert len(pickle.dumps(target)) < 1000


@each_target
@pytest.mark.parametrize(
    "duplicate", [lambda target: pickle.loads(pickle.dumps(target)), copy.copy, copy.deepcopy]
)
def test_a_loaded_target_gives_the_same_values_and_runs_compiled(target, duplicate):
    loaded = duplicate(target)
    for (function, arguments), (original, _) in zip(calls(loaded), calls(target), strict=True):
        assert_equal(function(*arguments), original(*arguments))
        assert compiled_call(function)[0] is original.compiled.func
    runs = [mala(each, POINT, 20, step_size=0.05, rng=0) for each in (loaded, target)]
    assert_equal(runs[0].draws, runs[1].draws)


def test_bytecode_in_a_pickle_is_replaced_and_not_saved_again():
    def stale(a, b, x):
        return 0.0, x

    banana = Banana(0.5, 2)
    stale.__module__, stale.__qualname__ = "lab.sampling.targets", "_banana"
    banana.compiled = partial(numba.njit(stale), 0.5, 2.0)
    assert "numba" in packages(banana)
    loaded = pickle.loads(pickle.dumps(banana))
    assert_equal(loaded([1.0, 2.0]), (-2.5, [7.0, -4.0]))
    assert "numba" not in packages(loaded)


def test_a_target_made_from_a_local_function_still_pickles():
    target = Target(partial(numba.njit(lambda c, x: (-c * x[0] ** 2 / 2, -c * x)), 3.0), 1)
    assert_equal(pickle.loads(pickle.dumps(target))([2.0]), (-6.0, [-6.0]))
