"""Join the files of a folder, in the order of their names, into one file."""

from dataclasses import replace

from runner.actions.support.context import CallContext
from runner.actions.support.uploads import upload
from runner.agent.modules.assemble import EXAMPLE, RETURNS, Params
from runner.agent.traits import Traits
from runner.model.calls import ModuleCall

TRAITS = Traits(source_files=("src",), diff_shape="mapping")

__all__ = ["EXAMPLE", "RETURNS", "Params", "prepare"]


def prepare(params: Params, context: CallContext) -> ModuleCall:
    if params.remote_src:
        return context.call_for("assemble", params.given)
    folder = context.find("files", params.src)
    uploads = {name: upload(context, folder / name, params.decrypt) for name in params.fragments(str(folder))}
    call = context.call_for("assemble", params.given, uploads)
    decrypted = any(isinstance(fragment, bytes) for fragment in uploads.values())
    return replace(call, diff=False) if decrypted else call
