import ast
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.agent.protocol.frames import FRAME_LIMIT, Decoder, ProtocolError, encode, encode_code, to_json
from runner.channel import bootstrap
from runner.channel.messages import result_in

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)

node_text = st.binary(max_size=20).map(lambda data: data.decode(errors="surrogateescape"))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | node_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(node_text, inner, max_size=3),
    max_leaves=6,
)
messages = st.fixed_dictionaries({"type": node_text, "value": values, "data": st.binary(max_size=30)})


def framed(payload):
    return b"M" + len(payload).to_bytes(4, "big") + payload


@seeded
@given(st.lists(messages, max_size=4), st.integers(1, 50))
def test_messages_survive_however_the_stream_is_sliced(sent, step):
    stream, decoder = encode_code(b"passed by") + b"".join(map(encode, sent)), Decoder()
    slices = (stream[start : start + step] for start in range(0, len(stream), step))
    assert [message for data in slices for message in decoder.feed(data)] == sent


@seeded
@given(messages, st.integers(0, 200), st.binary(min_size=1, max_size=8))
def test_a_damaged_stream_gives_messages_or_a_protocol_error(message, place, noise):
    stream = bytearray(encode(message) * 2)
    stream[place % len(stream) : place % len(stream) + 1] = noise
    with suppress(ProtocolError):
        assert all(isinstance(each["type"], str) for each in Decoder().feed(stream))


@pytest.mark.parametrize(
    "stream",
    [
        b"M" + (FRAME_LIMIT + 1).to_bytes(4, "big"),
        b"Traceback (most recent call last):",
        framed(b"[1]"),
        framed(b'{"type":1}'),
        framed(b"\xff"),
        framed(b"[" * 100_000),
        framed(b'{"type":"a","n":' + b"9" * 5000 + b"}"),
    ],
    ids=["too large", "not a frame", "a list", "no type", "not text", "too deep", "endless number"],
)
def test_the_decoder_refuses(stream):
    with pytest.raises(ProtocolError):
        list(Decoder().feed(stream))


@pytest.mark.parametrize(
    "fields",
    [{"changed": "no"}, {"values": []}, {"facts": None}, {"warnings": [1]}, {"diffs": [{"before": 1}]}],
)
def test_a_result_of_the_wrong_shape_is_refused(fields):
    with pytest.raises(ProtocolError):
        result_in({"data": to_json(fields)})


def test_the_agent_imports_only_itself_and_the_standard_library():
    foreign = []
    for path, source in bootstrap.sources().items():
        for node in ast.walk(ast.parse(source)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
            foreign += [
                (path, name)
                for name in names
                if name.split(".")[0] not in sys.stdlib_module_names and not name.startswith("runner.agent")
            ]
    assert foreign == []


def test_the_bundle_is_small_enough_to_send_for_every_job():
    assert 20_000 < len(bootstrap.code_frame()) < 256 * 1024
