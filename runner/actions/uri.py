"""Send an HTTP request from the node, and check the answer's status."""

from runner.actions.support.context import CallContext
from runner.actions.support.uploads import upload
from runner.agent.host.http.bodies import named_files
from runner.agent.modules.uri import EXAMPLE, RETURNS, Params
from runner.agent.traits import Traits
from runner.model.calls import ModuleCall

TRAITS = Traits(source_files=("src",))

__all__ = ["EXAMPLE", "RETURNS", "Params", "prepare"]


def prepare(params: Params, context: CallContext) -> ModuleCall:
    if params.remote_src:
        return context.call_for("uri", params.given)
    names = (
        {name: name for name in named_files(params.body)} if params.body_format == "form-multipart" else {}
    )
    names |= {"src": params.src} if params.src else {}
    uploads = {key: upload(context, context.find("files", name)) for key, name in names.items()}
    return context.call_for("uri", params.given, uploads)
