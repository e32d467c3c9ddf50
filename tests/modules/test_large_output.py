"""Output past the limit is cut and marked, whatever its bytes are."""

import re

import pytest

from runner.model.events import Status

MIB = 2**20


def printing(byte, size=20_000_000):
    return f"head -c {size} /dev/zero | tr '\\0' '{byte}'"


def kept(text, total=20_000_000):
    body, mark = text.rsplit("\n", 1)
    size = len(body.encode(errors="surrogateescape"))
    assert re.fullmatch(rf"\[output cut: kept {size} of {total} bytes\]", mark)
    return size


def outcome_of(local, script, **keywords):
    local.begin()
    outcome = local.task({"shell": script, **keywords})
    assert outcome.status is Status.CHANGED, outcome.message
    return outcome


@pytest.mark.parametrize("keywords", [{}, {"async": 100, "poll": 1}], ids=["at once", "async"])
def test_binary_on_both_streams(local, keywords):
    script = printing("\\377") + "; " + printing("\\1") + " >&2"
    values = outcome_of(local, script, **keywords).values
    assert kept(values["stdout"]) > 4 * MIB and kept(values["stderr"]) > 4 * MIB
    assert values["stdout_lines"][-1].startswith("[output cut")


def test_binary_in_a_loop_leaves_a_short_stream_whole(local):
    outcome = outcome_of(local, printing("\\0") + "; echo {{ item }} >&2", loop=["a", "b"])
    results = outcome.values["results"]
    assert [(kept(each["stdout"]) // MIB, each["stderr"]) for each in results] == [(9, "a"), (9, "b")]


def test_text_keeps_the_whole_limit_on_both_streams(local):
    values = outcome_of(local, f"{printing('x')}; {printing('y')} >&2").values
    assert (kept(values["stdout"]), kept(values["stderr"])) == (16 * MIB, 16 * MIB)
