import sys

import pytest


@pytest.fixture(autouse=True)
def workers_have_torch(monkeypatch):
    monkeypatch.setenv("PASSPROOF_PYTHON", sys.executable)


def pytest_itemcollected(item):
    # PyTorch warns of its own use of what it has deprecated.
    item.add_marker(
        pytest.mark.filterwarnings("ignore:::torch", "ignore::FutureWarning", "ignore::DeprecationWarning")
    )
