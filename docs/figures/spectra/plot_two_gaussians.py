r"""
Two modes moving apart
======================

As two normal laws separate, the Poincaré constant of their mixture grows faster than
exponentially. A sample follows it for as long as some draws land on the barrier. After that it
can only say that the constant is large.

:Source: the estimator of :cite:t:`pillaudvivien2020poincare`, with settings of our own
:Label: reconstructed
:Settings: equal parts of :math:`\Normal(\pm a/2, 0.1^2)`; 30 samples of 500 and of 5,000 draws at
   each separation; 25 centres and otherwise defaults; the truth on a grid of 1,000 cells
:Look for: the estimates scattering and falling behind soon after the warnings begin, and
   ten times more draws buying only a little more separation
"""

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

from lab import claims, plotting
from lab.laplacian import GridGenerator, KernelLaplacian, UnresolvedGapWarning

rng = np.random.default_rng(0)
sigma = 0.1

# %%
# The truth and the estimates
# ---------------------------
# The estimator warns when the values of its slowest mode fall into two groups with almost
# nothing between them, or when fewer than 75 draws carry that mode's energy. We record each
# warning beside the estimate.


def truth(a):
    def potential(x):
        return -np.logaddexp(norm.logpdf(x, -a / 2, sigma), norm.logpdf(x, a / 2, sigma))

    return GridGenerator(potential, (-a / 2 - 8 * sigma, a / 2 + 8 * sigma)).poincare_constant()


def estimate(a, n):
    X = rng.normal(rng.choice([-a / 2, a / 2], (n, 1)), sigma)
    model = KernelLaplacian(n_components=1, centers=25, random_state=rng)
    with warnings.catch_warnings(
        record=True, action="always", category=UnresolvedGapWarning
    ) as caught:
        return 1 / model.fit(X).eigenvalues_[0], len(caught)


separations, sizes = np.array([0.0, 0.3, 0.5, 0.65, 0.8, 1.0]), [500, 5000]
runs = np.array([[[estimate(a, n) for a in separations] for _ in range(30)] for n in sizes])
values, warned = runs[..., 0], runs[..., 1]

fig, (left, right) = plotting.subplots(
    1,
    2,
    alt="Left: estimates of the Poincaré constant follow the steeply rising truth and then "
    "fall behind. Right: the share of samples with a warning rises from 0 to 1 a little earlier.",
)
fine = np.linspace(0, 1, 21)
left.semilogy(fine, [truth(a) for a in fine], **plotting.THEORY, label="truth")
for i, n in enumerate(sizes):
    low, middle, high = np.percentile(values[i], [10, 50, 90], axis=0)
    left.plot(separations, middle, "o-", color=f"C{i}", label=f"median, {n:,} draws")
    left.fill_between(separations, low, high, color=f"C{i}", alpha=0.18, linewidth=0)
    right.plot(separations, warned[i].mean(axis=0), "o-", color=f"C{i}")
left.set(xlabel="separation $a$", ylabel="Poincaré constant")
left.legend()
right.set(xlabel="separation $a$", ylabel="share of samples with a warning")
plt.show()

# %%
# Claims
# ------
# The draws that matter are those within about :math:`\sigma/2` of the midpoint. Among 5,000
# there are some 100 at :math:`a = 0.5`; among 500 there are 0.002 on average at :math:`a = 1`.
# The standard error of a median is about 1.25 times that of a mean.
#
# The estimator chooses its length scale and penalty from the sample, and we have no formula for
# its bias. The 2% is a goal for the accuracy of those choices.

for j in range(3):
    ratios = values[1, :, j] / truth(separations[j])
    claims.close(
        f"Separation {separations[j]:g}, 5,000 draws: the median ratio to the truth is 1, to 2%.",
        np.median(ratios),
        1,
        tolerance=1.25 * claims.tolerance(ratios) + 0.02,
        source="The generator on a grid; 0.02 is an accuracy goal, not a derived bias",
    )
claims.close(
    "At separation 1, every sample of 500 is reported as unresolved.",
    warned[0, :, -1].mean(),
    1,
    tolerance=0,
    source="The expected number of draws on the barrier is 0.002",
)
claims.at_most(
    "Up to separation 0.5, no sample of 5,000 is.",
    warned[1, :, :3].mean(),
    0,
    source="The expected number of draws on the barrier is 100 or more",
)
