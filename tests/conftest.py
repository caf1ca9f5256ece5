import os

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def ltr_home(tmp_path, tmp_path_factory, monkeypatch, request):
    """Keep every test away from the user's runs, caches and settings."""
    for name in [name for name in os.environ if name.startswith("LTR_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("LTR_HOME", str(tmp_path / "home"))
    if request.node.get_closest_marker("real"):  # Embedding the exemplars takes seconds, so it is done once.
        (shared := tmp_path_factory.getbasetemp() / "exemplars").mkdir(exist_ok=True)
        (tmp_path / "home/cache").mkdir(parents=True)
        (tmp_path / "home/cache/exemplars").symlink_to(shared)
    return tmp_path / "home"
