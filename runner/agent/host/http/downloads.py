"""Fetches keys and package files. The HTTP client is imported only once there is a URL to fetch."""

import os
from typing import Any

from runner.agent.host.http.options import HttpOptions


def download(url: str, **options: Any) -> bytes:
    """A small resource, such as a signing key. `options` are those of HttpOptions."""
    from runner.agent.host.http.client import request

    with request(url, HttpOptions.parse(options)) as response:
        response.require_ok()
        return response.read()


def local_file(source: str, folder: str, suffix: str = "", validate_certs: bool = True) -> str:
    """A path as it is; for a URL, the path of its download in `folder`."""
    if "://" not in source:
        return source
    from tempfile import mkstemp

    from runner.agent.host.http.client import request

    with request(source, HttpOptions.parse({"validate_certs": validate_certs})) as response:
        response.require_ok()
        descriptor, path = mkstemp(suffix, dir=folder)
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(response.chunks())
    return path
