from itertools import count

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def visits():
    """20,000 rows of 6,000 users, whose rows are dependent and lie in every partition."""
    rng, n = np.random.default_rng(0), 20_000
    user = rng.integers(6000, size=n)
    effect, views = rng.normal(size=6000)[user], 1 + rng.poisson(3, n)
    x, site = rng.normal(size=n), rng.choice(list("pqrs"), n)
    return pd.DataFrame(
        {
            "user": user,
            "shop": user % 12,
            "arm": np.where(user % 2, "new", "old"),
            "site": site,
            "views": views,
            "clicks": rng.binomial(views, 1 / (1 + np.exp(1 - effect))),
            "x": x,
            "y": 1 + x + (site == "q") + effect + np.exp(x / 2) * rng.normal(size=n),
            "w": rng.uniform(0.5, 2, n),
        }
    )


@pytest.fixture
def folder(tmp_path):
    """Writes a frame in several files, or a list of frames in one each."""
    numbers = count()

    def write(frame, files=3):
        path = tmp_path / f"data{next(numbers)}"
        path.mkdir()
        if not isinstance(frame, list):
            frame = [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), files)]
        for at, part in enumerate(frame):
            part.to_parquet(path / f"part-{at:02}.parquet", row_group_size=3000)
        return path

    return write
