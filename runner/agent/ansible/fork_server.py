"""The part of a call that runs in the fork server: a second task process, which forks for each module.

It is apart from the first because importing Ansible's code patches the standard library.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial

from runner.agent.ansible import running
from runner.agent.ansible.code_cache import Code, CodeCache
from runner.agent.ansible.scratch import scratch_folder
from runner.agent.context import Context, Upload
from runner.agent.protocol.frames import Message
from runner.agent.result import Result

_code_cache = cache(CodeCache)


def load(call: Message, uploads: Mapping[str, Upload]) -> Code:
    """After this, the call needs nothing more from the controller."""
    return _code_cache().code_for(call["ansible"], uploads)


@contextmanager
def prepared(call: Message, uploads: Mapping[str, Upload]) -> Iterator[Callable[[Context], Result]]:
    """Gives what the fork is to run."""
    code = load(call, uploads)
    with scratch_folder(call["user"]) as scratch:
        yield partial(running.run, call["module"], call["args"], call["ansible"], code, scratch)
