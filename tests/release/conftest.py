import pytest

from tests.release.checkout import Checkout
from tests.release.pin import PINNED


@pytest.fixture(scope="session", params=sorted(PINNED.iterdir()), ids=lambda folder: folder.name)
def pinned(request):
    """The folder of what one release printed and stored."""
    return request.param


@pytest.fixture(scope="session")
def release(pinned, tmp_path_factory):
    """Its code, from the git history."""
    return Checkout.of(pinned.name, tmp_path_factory.mktemp("release"))
