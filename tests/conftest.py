import pytest


@pytest.fixture(autouse=True, scope="session")
def _no_cache():
    """Tests of the cache give it a folder of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOPT_CACHE", "off")
        yield
