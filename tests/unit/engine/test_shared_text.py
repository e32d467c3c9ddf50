import json

from runner.engine.state.shared_text import SharedText
from runner.model.source import Authored


def test_two_hosts_facts_hold_the_same_words():
    text, shared = '{"mounts": [{"device": "/dev/sda1", "size": 1, "options": null}]}', SharedText()
    one, other = (shared.share(json.loads(text)) for _ in range(2))
    assert one == other == json.loads(text)
    assert one["mounts"][0]["device"] is other["mounts"][0]["device"]
    assert one["mounts"] is not other["mounts"]


def test_a_node_s_text_never_becomes_the_author_s():
    shared = SharedText()
    assert type(shared.share([Authored("{{ x }}")])[0]) is Authored
    assert type(shared.share(["{{ x }}"])[0]) is str


def test_facts_of_any_depth_pass():
    deep = json.loads("[" * 800 + "]" * 800)
    assert SharedText().share(deep) == deep
