"""Package files, which a task may give as a path on the node or as a URL."""

import os
from tempfile import mkstemp

from runner.agent.host.http import options
from runner.agent.result import Failure


def local_file(source: str, folder: str, suffix: str = "", validate_certs: bool = True) -> str:
    """A path as it is; for a URL, the path of its download in `folder`."""
    if "://" not in source:
        return source
    from runner.agent.host.http.client import request

    with request(source, options.HttpOptions.parse({"validate_certs": validate_certs})) as response:
        if response.status != 200:
            raise Failure(f"cannot download {options.without_password(source)}: {response.message}")
        descriptor, path = mkstemp(suffix, dir=folder)
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(response.chunks())
    return path
