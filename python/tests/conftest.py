import pytest
from hypothesis import settings
from support import write_case

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _quick_commits(monkeypatch):
    monkeypatch.setenv("PARCGNS_OPTIONS", "sync=off")


@pytest.fixture
def case(tmp_path):
    write_case(tmp_path / "case.cgns")
    return tmp_path / "case.cgns"
