"""The tags that Jinja's extensions add. They always parse, and run only if ansible.cfg turns them on."""

from collections.abc import Collection

from jinja2 import nodes

from runner.config import AnsibleConfig
from runner.model.errors import TemplateError

EXTENSIONS: dict[str, tuple[type[nodes.Node], ...]] = {
    "jinja2.ext.do": (nodes.ExprStmt,),
    "jinja2.ext.loopcontrols": (nodes.Break, nodes.Continue),
}


def extensions_in(tree: nodes.Template) -> tuple[str, ...]:
    used = {type(node) for node in tree.find_all(nodes.Stmt)}
    return tuple(name for name, kinds in EXTENSIONS.items() if not used.isdisjoint(kinds))


def require_extensions(needed: Collection[str], config: AnsibleConfig) -> None:
    for name in needed:
        if name not in config.jinja2_extensions:
            raise TemplateError(
                f"Syntax error in template: it has a tag of the extension {name}, which is off",
                f"Add {name} to `jinja2_extensions` in ansible.cfg.",
            )
