"""Jinja2 as ansible-core 2.19 uses it: lazy variables, native types, and only the author's text rendered."""

from runner.template.analysis import Reads, authored_texts, check_syntax, reads
from runner.template.catalog import UnknownPlugin, has_lookup
from runner.template.scope import Scope, Services, Templar
from runner.template.search import find_file
from runner.template.timing import NotYetKnown, TemplateStopped
from runner.template.undefined import OMIT

__all__ = [
    "OMIT",
    "NotYetKnown",
    "Reads",
    "Scope",
    "Services",
    "Templar",
    "TemplateStopped",
    "UnknownPlugin",
    "authored_texts",
    "check_syntax",
    "find_file",
    "has_lookup",
    "reads",
]
