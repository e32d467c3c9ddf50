import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.inventory import Inventory, Sources
from runner.model.errors import KplayError
from tests.unit.inventory.inventories import names, nodes_with

ROLE = "node-role.kubernetes.io/"
NODES = {
    "cp": {ROLE + "control-plane": ""},
    "gpu-1": {ROLE + "worker": "", "gpu": "a100", "ssd": "true", "spot": "true"},
    "gpu-2": {ROLE + "worker": "", "gpu": "t4", "spot": "false"},
    "web": {ROLE + "worker": "", "ssd": "true", "cp": "x"},
}
inventory = Inventory(Sources(), nodes_with(NODES))


@pytest.mark.parametrize(
    ("text", "hosts", "reading"),
    [
        ("worker", "gpu-1 gpu-2 web", "group worker"),
        ("cp", "cp", "node cp"),
        ("gpu", "gpu-1 gpu-2", "label gpu"),
        ("web, cp", "web cp", "node web or node cp"),
        ("gpu:ssd", "gpu-1 gpu-2 web", "label gpu or label ssd"),
        ("gpu:&ssd", "gpu-1", "label gpu, also in label ssd"),
        ("gpu,!ssd", "gpu-2", "label gpu, except label ssd"),
        ("!gpu-*", "cp web", "all, except names like gpu-*"),
        ("~.*-2", "gpu-2", "names like ~.*-2"),
        ("worker[1:]", "gpu-2 web", "group worker[1:]"),
        ("gpu in (t4),!ssd", "gpu-2", "label selector gpu in (t4),!ssd"),
        ("gpu=none", "", "label selector gpu=none"),
        ("localhost", "localhost", "host localhost"),
    ],
)
def test_readings(text, hosts, reading):
    limit = inventory.limit(text)
    assert (names(limit.hosts), limit.reading) == (hosts.split(), reading)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wroker", "did you mean `worker`"),
        ("worker:!gpu-3", "`gpu-3` matches no group, node or label key"),
        ("db-*", "matches no group"),
        ("!", "matches no group"),
        ("", "empty"),
        (" , ", "empty"),
        ("~(", "not a valid regular expression"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(KplayError, match=message):
        inventory.limit(text)


@pytest.mark.parametrize(
    ("text", "meanings"),
    [("gpu,ssd", [["gpu-1"], ["gpu-1", "gpu-2", "web"]]), ("spot", [["gpu-1"], ["gpu-1", "gpu-2"]])],
)
def test_an_ambiguous_limit_offers_two_spellings_that_work(text, meanings):
    with pytest.raises(KplayError, match="ambiguous") as caught:
        inventory.limit(text)
    spellings = re.findall(r"`(.*?)`", caught.value.remedy)
    assert [names(inventory.limit(spelling).hosts) for spelling in spellings] == meanings


def test_an_unknown_word_matches_nothing_in_a_play_or_while_waiting_for_nodes():
    assert names(inventory.match("databases,cp")) == ["cp"]
    assert inventory.limit("later", allow_unknown=True).hosts == []


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", "&", "!"]), st.sampled_from(["worker", "cp", "gpu", "ssd", "*-1"])),
        min_size=1,
    )
)
def test_patterns_are_set_algebra_in_any_order(terms):
    def sets(wanted):
        return [set(names(inventory.match(word))) for sign, word in terms if sign == wanted]

    expected = set().union(*sets("") or [NODES]).intersection(*sets("&")).difference(*sets("!"))
    assert sorted(names(inventory.limit(":".join(map("".join, terms))).hosts)) == sorted(expected)


@pytest.mark.filterwarnings("ignore:Possible .*set:FutureWarning")  # Python's advice on odd regexes.
@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.sampled_from([*",:&!*~[]()-=0 ", "worker", "gpu"])).map("".join))
def test_any_limit_selects_known_hosts_or_is_explained(text):
    try:
        assert set(names(inventory.limit(text).hosts)) <= NODES.keys()
    except KplayError as error:
        assert error.remedy
