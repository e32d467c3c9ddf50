"""Unpack a tar or zip archive into a folder. Only the files that differ are written."""

from runner.actions.support.context import CallContext
from runner.actions.support.uploads import upload
from runner.agent.modules.unarchive import EXAMPLE, RETURNS, Params
from runner.agent.result import Failure
from runner.agent.traits import Traits
from runner.model.calls import ModuleCall

TRAITS = Traits(source_files=("src",))

__all__ = ["EXAMPLE", "RETURNS", "Params", "prepare"]


def prepare(params: Params, context: CallContext) -> ModuleCall:
    if params.is_remote:
        return context.call_for("unarchive", params.given)
    if "://" in params.src:
        raise Failure("`src` is a URL, which only the node can download", "Add `remote_src: true`.")
    archive = upload(context, context.find("files", params.src), params.decrypt)
    return context.call_for("unarchive", params.given, {"src": archive})
