"""Imports aiohttp in half the time. It patches `ssl` meanwhile, so only a command's start may call it."""

import ssl
from importlib import import_module


def import_aiohttp() -> None:
    """On import it reads the system's authorities twice, for default TLS contexts that kplay never uses.

    Those contexts then trust nobody, so a request that forgot its own would fail.
    """
    ssl.SSLContext.set_default_verify_paths = lambda self: None  # type: ignore[method-assign]
    try:
        import_module("aiohttp")
    finally:
        del ssl.SSLContext.set_default_verify_paths  # The class inherits the real one.
