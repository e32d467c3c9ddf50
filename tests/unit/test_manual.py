"""The manual's links lead somewhere, and the flags and the code that it quotes are the real ones."""

import re
import shlex

import click
import pytest

from runner.cli import kplay
from tests.support.manual import ROOT, blocks, without_blocks

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FLAGS_OF_OTHER_PROGRAMS = {
    "kubectl": ["--disable-eviction"],
    "kubelet": ["--config", "--hostname-override", "--kube-api-qps", "--max-pods"],
    "tar": ["--no-same-owner", "--strip-components", "--transform"],
    "uv": ["--compile-bytecode"],
    "bench": ["--clones"],
}


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(page.read_text()))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_blocks(page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_to_a_file_and_a_heading(page):
    def is_broken(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert list(filter(is_broken, dict.fromkeys(links(page)))) == []


def commands(command=kplay, name="kplay"):
    """Each command's name, with its flags."""
    yield name, {"-h", "--help", *(flag for each in command.params for flag in each.opts)}
    for word in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, word), f"{name} {word}")


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", without_blocks(page.read_text()))]


def flags_in(arguments):
    """Up to the end of the command, or of its own arguments."""
    words = shlex.shlex(arguments, punctuation_chars="|;&)")
    words.whitespace_split = True
    for word in words:
        if word == "--" or word[0] in "|;&)":
            return
        if flag := re.match(r"--[a-z][-a-z]*|-[a-zA-Z]", word):
            yield flag[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_command_has_each_flag_that_it_is_shown_with(page):
    known = dict(commands())
    names = "|".join(sorted(known, key=len, reverse=True))
    lines = [
        line for block in blocks(page.read_text()) for line in block.text.replace("\\\n", "").split("\n")
    ]
    lines += [span if "kplay " in span else f"kplay {span}" for span in code_spans(page)]
    shown = [found.groups() for line in lines if (found := re.search(rf"({names}) (.*)", line))]

    assert [
        f"{name} {flag}"
        for name, arguments in shown
        if name != "kplay"
        for flag in flags_in(arguments)
        if flag not in known[name]
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_flag_that_stands_alone_belongs_to_some_command(page):
    known = set().union(*dict(commands()).values(), *FLAGS_OF_OTHER_PROGRAMS.values())
    flags = [flag for span in code_spans(page) if span.startswith("--") for flag in flags_in(span)]

    assert [flag for flag in flags if flag not in known and not flag.endswith("-")] == []


def test_the_index_lists_every_page():
    assert {page.name for page in ROOT.glob("docs/*.md")} - set(links(ROOT / "docs/README.md")) == {
        "README.md"
    }


def test_the_worked_examples_quote_their_files():
    quotes = blocks((ROOT / "CONTRIBUTING.md").read_text())

    assert quotes
    for quote in quotes:
        assert quote.text.partition("\n")[2] in (ROOT / quote.path).read_text()
