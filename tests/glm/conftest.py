from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def voters():
    """As in tests/oracle/glm.R."""
    table = pd.read_csv(Path(__file__).parents[2] / "examples/anes96.csv").head(120)
    place = np.arange(1, 121)
    return table.assign(g=np.floor(np.sqrt(2 * place + 2)), w=1 + place % 3)
