"""Rows against JAX again, with the process held to one core.

In low dimension JAX's loops are faster that way than on two cores.
"""

from dataclasses import replace
from importlib import import_module

import psutil
from threadpoolctl import threadpool_limits


def on_one_core(module, name):
    def case():
        # Threads inherit this, so it must come before JAX starts its own.
        process = psutil.Process()
        process.cpu_affinity(process.cpu_affinity()[:1])
        pair = import_module(module).CASES[name]()
        threadpool_limits(1)
        return replace(pair, target=2)

    return case


CASES = {
    name: on_one_core("bench_sampling", name)
    for name in (
        "MALA, compiled target, d = 2",
        "MALA, compiled target, d = 100",
        "ULA, d = 10",
        "Random-walk Metropolis, d = 10",
        "SGLD, n = 10,000, d = 10, batches of 32",
    )
}
