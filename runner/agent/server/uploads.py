"""Content that a module reads from the controller."""

from collections.abc import Callable, Iterator

from runner.agent.protocol.frames import Message
from runner.agent.result import Failure

Fetch = Callable[[int, int], bytes]  # From an upload's number and an offset to the chunk there.


class Incoming:
    def __init__(self, offer: Message, fetch: Fetch) -> None:
        self.size: int = offer["size"]
        self.sha1: str = offer["sha1"]
        self._offer = offer
        self._fetch = fetch

    def chunks(self) -> Iterator[bytes]:
        if "inline" in self._offer:
            from binascii import a2b_base64

            yield a2b_base64(self._offer["inline"])
            return
        from hashlib import sha1

        digest, offset = sha1(usedforsecurity=False), 0
        while offset < self.size and (chunk := self._fetch(self._offer["number"], offset)):
            digest.update(chunk)
            offset += len(chunk)
            yield chunk
        if digest.hexdigest() != self.sha1:
            raise Failure("the source file changed while it was being sent", "Run again once it is at rest.")
