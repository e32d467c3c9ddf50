import pytest

from runner.report.files import report_writer
from tests.unit.report.browser import Browser
from tests.unit.report.runs import AWKWARD, AWKWARD_SHOWN, GRAPH, awkward_run, document_of, fleet_run

pytestmark = pytest.mark.browser

ROWS = "#grid tbody th"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def fleet_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "fleet.html"
    report_writer(path)(document_of(fleet_run(500, 25)), [GRAPH])
    return path


@pytest.fixture
def page(browser, fleet_file):
    browser.open(fleet_file)
    yield browser
    assert browser.seen("Runtime.exceptionThrown", "Log.entryAdded") == []


def test_the_odd_nodes_and_their_diffs_show_without_a_click(page):
    assert page.texts(ROWS) == ["node-021", "node-013", "node-007", "node-000 and 496 more"]
    assert page.texts("#changes .added") == ["+startup = automatic\n"]
    assert "Check its kubelet." in page.texts("#attention p")
    assert page.texts("#verdict") == ["a task failed"]


def test_it_loads_nothing_else(page, fleet_file):
    assert [sent["request"]["url"] for sent in page.seen("Network.requestWillBeSent")] == [
        fleet_file.as_uri()
    ]


def test_filters(page):
    page.enter("[name=status]", "changed")
    assert page.texts(ROWS) == ["node-007"]
    assert page.texts("#grid thead span") == ["iscsi : Configure iscsid"]
    page.enter("[name=status]", "")
    page.enter("[name=node]", "NODE-01")
    page.enter("[name=task]", "start")
    assert page.texts("#shown") == ["10 of 500 nodes, 1 task"]
    assert page.texts("#changes h3") == ["iscsi : Start iscsid"]
    page.enter("[name=node]", "nobody")
    assert page.texts(ROWS) == []


def test_unfolding_reaches_every_node(page):
    page.act("[name=fold]", "click()")
    assert 100 < len(page.texts(ROWS)) < 500
    page.act("#more", "click()")
    assert len(set(page.texts(ROWS))) == 500


def test_details_by_mouse_and_keyboard(page):
    page.act("td[data-status=failed]", "click()")
    assert "stderr: no space left\n" in page.texts("#detail pre span")
    page.call("Input.dispatchKeyEvent", type="keyDown", key="ArrowDown")
    assert page.texts("#detail b") == ["ok"]
    assert "node-007" in page.texts("#detail p")


def test_timings_and_graph(page):
    assert page.texts("#timings td")[:3] == ["iscsi : Start iscsid", "2.4 s", "2.4 s"]
    assert len(page.texts("svg path")) == len(GRAPH["edges"])
    assert {"iscsi", "nfs", "block: Install", "Mount"} <= set(page.texts("svg text"))


def test_text_stays_text(browser, tmp_path):
    graph = {
        "name": AWKWARD,
        "vertices": [{"id": 0, "kind": "task", "label": AWKWARD, "link": AWKWARD}],
        "edges": [],
    }
    report_writer(tmp_path / "r.html")(document_of(awkward_run()), [graph])
    browser.open(tmp_path / "r.html")
    browser.act("#grid td", "click()")
    for selector in ("#title", ROWS, "#detail h3", "#attention .remedy", "svg text", "#changes .added"):
        assert AWKWARD_SHOWN in browser.texts(selector)[0]
    assert browser.texts("#bold") == []
    assert browser.seen("Runtime.exceptionThrown", "Log.entryAdded") == []
