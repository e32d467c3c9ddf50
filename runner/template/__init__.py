"""Jinja2 as ansible-core 2.19 uses it: lazy variables, native types, and only the author's text rendered."""

from runner.template.analysis import Reads, authored_texts, check_syntax, reads
from runner.template.backend import TemplateBackend
from runner.template.blocking import TemplateStopped
from runner.template.file_search import find_file
from runner.template.plugins import Plugins, PluginTable, UnknownPlugin
from runner.template.scope import NotYetKnown, Scope, Templar
from runner.template.undefined import OMIT

__all__ = [
    "OMIT",
    "NotYetKnown",
    "PluginTable",
    "Plugins",
    "Reads",
    "Scope",
    "Templar",
    "TemplateBackend",
    "TemplateStopped",
    "UnknownPlugin",
    "authored_texts",
    "check_syntax",
    "find_file",
    "reads",
]
