import numpy as np
import pandas as pd
import pytest

# By link and first person. The other words are invented.
TEXTS = np.array([["tuqu ryxy", "my tuqu ryxy"], ["tuqu ryxy https://example.org/1", "my tuqu <url>"]])


@pytest.fixture(scope="session")
def counted():
    """Rows of both labels, from a group's examples and errors at each site: `a={"x": (100, 5)}`."""

    def make(**groups):
        return pd.DataFrame(
            {"group": group, "site": site, "label": label, "prediction": label ^ (place < errors)}
            for group, sites in groups.items()
            for site, (size, errors) in sites.items()
            for label in (0, 1)
            for place in range(size)
        )

    return make


@pytest.fixture(scope="session")
def posts():
    """Group b writes more personal posts, which are hard, and lives at other sites and ages."""

    def make(size=6000, seed=0, chance=lambda rows: 0.03 + 0.3 * (rows["first"] & ~rows["link"])):
        random = np.random.default_rng(seed)
        is_b = random.random(size) < 0.3
        rows = pd.DataFrame({"id": range(size), "group": np.where(is_b, "b", "a")})
        rows["link"] = random.random(size) < np.where(is_b, 0.2, 0.6)
        rows["first"] = random.random(size) < np.where(is_b, 0.7, 0.3)
        rows["text"] = TEXTS[rows["link"].astype(int), rows["first"].astype(int)]
        rows["site"] = np.array(list("xyz"))[random.binomial(2, np.where(is_b, 0.65, 0.35))]
        rows["age"] = random.normal(45 - 10 * is_b, 12).round(3)
        rows["label"] = random.integers(0, 2, size)
        rows["error"] = (random.random(size) < chance(rows)).astype(int)
        return rows.assign(prediction=rows["label"] ^ rows["error"])

    return make
