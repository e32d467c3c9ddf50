import os

import pytest

from runner.agent.context import Context
from runner.agent.host.accounts import home
from runner.agent.host.user_database import User
from runner.agent.result import Failure


@pytest.fixture
def homeless(tmp_path, monkeypatch):
    monkeypatch.setattr(home, "read_text", lambda path: "UMASK 022\n")
    return User("ann", os.getuid(), os.getgid(), "", str(tmp_path / "ann"), "/bin/sh")


# YAML reads an unquoted 0027 as 23, and 0022 as 18.
@pytest.mark.parametrize(("umask", "mode"), [(None, 0o755), ("0027", 0o750), ("23", 0o750), ("18", 0o755)])
def test_a_missing_home_gets_the_mode_that_useradd_would_give_it(homeless, umask, mode):
    home.make_home(homeless, "/absent", umask, Context())
    assert os.stat(homeless.home).st_mode & 0o777 == mode


def test_a_umask_that_is_no_number(homeless):
    with pytest.raises(Failure, match="must be a number"):
        home.make_home(homeless, "/absent", "u=rwx", Context())
