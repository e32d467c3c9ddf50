"""Room for one TLS connection to each node. These hold for a whole process, so only a command sets them."""

import resource
from asyncio.sslproto import SSLProtocol
from contextlib import suppress

OPEN_FILES = 65536
TLS_BUFFER_BYTES = 16 * 1024  # As much as one TLS record holds.


def raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def shrink_tls_buffers() -> None:
    """asyncio gives each connection 256 KiB, and has no setting for one connection or one event loop."""
    SSLProtocol.max_size = TLS_BUFFER_BYTES
