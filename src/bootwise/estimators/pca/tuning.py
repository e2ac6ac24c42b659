"""The tuned constants of PCA's default. benchmarks/tuning_pca.py measures what each one does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """Margins and allowances are in standard deviations."""

    # Limits under ties
    tie_margin: float = 0.25  # a tie is ruled out this much more strictly than the limit's level
    gap_margin: float = 0.4  # and by a gap inside the group, this much more strictly again
    neighbours_dropped: int = 2  # the most close neighbours whose push an upper limit leaves out
    touching: float = 0.1  # eigenvalues within this × n^(-2/3) are tied by construction
    unseen_tail: float = 1  # the share by which a very skewed variance's standard error grows

    # Long rows
    long_row: float = 0.2  # rows are balanced once one's noise is this share of a component
    next_few: int = 3  # directions after a component that do not count as that noise
    directions: int = 10  # in a length, no component weighs over twice the one of this rank
    shortest: float = 0.05  # the share of the rows that are not stretched to full length
    asymmetry: float = 5  # the allowance for the centre's distance from the mean
    centring_steps: int = 10  # of reweighting, from the mean toward the short rows' centre
    length_allowance: float = 3  # by which lengths must vary more than Gaussian ones
    captured: float = 0.7  # the squared cosine under which a loading gives way to the balanced one

    # The test against noise
    dominance: float = 4  # noise has no eigenvalue over this × the mean of those below
    tested: float = 2  # this × √min(n, p) components are tested
    unmixed: float = 1.5  # eigenvalues that spread this × as far as tied ones may be independent
    first_share: float = 0.8  # the i-th gap below a component gets first_share / i^share_decay
    share_decay: float = 2.5  # of the test's level


TUNING = Tuning()
