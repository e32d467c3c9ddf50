"""What goes wrong with Ansible, and how to get what is missing."""

from runner.model.errors import KplayError

INSTALL_ANSIBLE = "pip install 'kplay[ansible]'"


class NoAnsible(KplayError):
    """There is no installation that kplay can use."""

    @property
    def is_absent(self) -> bool:
        """Whether installing one would do, as against mending one or a setting."""
        return INSTALL_ANSIBLE in (self.remedy or "")


class BridgeError(KplayError):
    """A request failed. `kinds` names the class of the exception in the bridge, and its bases."""

    def __init__(self, message: str, remedy: str | None = None, kinds: tuple[str, ...] = ()) -> None:
        super().__init__(message, remedy)
        self.kinds = kinds


class NeedsSsh(KplayError):
    """An action reaches its host by a way of its own. Nothing that could be installed would help."""

    fails_strict_check = False

    def __init__(self, module: str, why: str, remedy: str | None = None) -> None:
        super().__init__(
            f"`{module}` {why}, and kplay reaches nodes only through the cluster",
            remedy or "Run this task with ansible-playbook, or leave it out with a tag.",
        )


def collection_of(name: str) -> str | None:
    """The collection that a full name needs, unless that comes with ansible-core."""
    parts = name.split(".")
    collection = ".".join(parts[:2])
    is_full_name = len(parts) > 2 and all(part.isidentifier() for part in parts)
    return collection if is_full_name and collection not in ("ansible.builtin", "ansible.legacy") else None


def install_command(name: str, *, has_ansible: bool) -> str | None:
    """The command that supplies the module or plugin of this name, if any does."""
    steps = [] if has_ansible else [INSTALL_ANSIBLE]
    if collection := collection_of(name):
        steps.append(f"ansible-galaxy collection install {collection}")
    return " && ".join(steps) or None
