import pytest

from tests.support.rig import Rig


@pytest.fixture(params=[True, False], ids=["pipelined", "one by one"])
def pipelining(request):
    """A test that is about round trips pins this, with `parametrize`."""
    return request.param


@pytest.fixture
def rig(tmp_path, pipelining):
    return Rig(tmp_path, pipelining)
