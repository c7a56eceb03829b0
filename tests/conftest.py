import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from samples import noisy_chain

from pgmpy_hybrid.runtime.workers import Workers

matplotlib.use("agg")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def eager_threads(monkeypatch):
    """The tests' tables are small, and would seldom be shared out."""
    monkeypatch.setattr("pgmpy_hybrid.runtime.workers._WORTH_STARTING", 0)


@pytest.fixture
def d():
    return noisy_chain()


@pytest.fixture
def workers():
    with Workers(2) as pool:
        yield pool
