"""Send an HTTP request from the node, and check the answer's status."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, Literal

from runner.agent.context import Context
from runner.agent.host.files import atomic_write
from runner.agent.host.files.attributes import FileAttributes, apply_attributes, describe
from runner.agent.host.files.content import Content, InMemory, OnDisk
from runner.agent.host.files.operations import followed, write_file
from runner.agent.host.http.options import LARGEST_DOWNLOAD, HttpOptions, freshness_headers, without_password
from runner.agent.result import Failure, Result, cannot_predict
from runner.agent.spec import HostPath, exclusive, param

if TYPE_CHECKING:
    from runner.agent.host.http.client import Response

EXAMPLE = """
- name: Wait for the kubelet
  uri:
    url: http://127.0.0.1:10248/healthz
  register: health
  until: health.status == 200
"""
RETURNS = {
    "status": "The status, or -1 if nothing answered. Each header is a key too, such as `content_type`.",
    "msg": "The answer in words.",
    "content": "The body, with `return_content`.",
    "json": "The parsed body, if its type is JSON.",
    "url": "The URL, after redirects.",
    "redirected": "Whether there were any.",
    "cookies": "The cookies, by name; `cookies_string` has them as a header.",
    "elapsed": "The seconds that it took.",
    "path": "The file, with `dest`.",
}


class Params(FileAttributes, HttpOptions):
    url: str = param("An http or https URL.")
    method: str = param("The request's method.", "GET")
    body: Any = param("What to send: text, or data for `body_format` to encode.", None)
    body_format: Literal["raw", "json", "form-urlencoded", "form-multipart"] = param(
        "How `body` is encoded. It also sets Content-Type.", "raw"
    )
    src: HostPath | None = param("A file to send as the body.", None)
    remote_src: bool = param("The files to send are on the node, not on the controller.", False)
    status_code: list[int] = param("The statuses that count as success.", [200])
    return_content: bool = param("Return the body as `content`.", False)
    dest: HostPath | None = param("A file to save the body to, or a folder to put it in.", None)
    force: bool = param("Ask for a fresh copy, not a cached one.", False)
    follow_redirects: Literal["safe", "all", "none", "urllib2", "yes", "no"] = param(
        "Which redirects to follow; `safe` is those of GET and HEAD.", "safe"
    )
    creates: HostPath | None = param("Send nothing if this path exists.", None)
    removes: HostPath | None = param("Send nothing unless this path exists.", None)
    ca_path: HostPath | None = param("A PEM file of the authorities to trust, in place of the node's.", None)
    unix_socket: HostPath | None = param("Connect to this socket, not to the URL's host.", None)
    url_username: str | None = param("The user for basic or digest authentication.", None, aliases=("user",))
    url_password: str | None = param("That user's password.", None, aliases=("password",))

    rules = (exclusive("body", "src"),)


def run(params: Params, context: Context) -> Result:
    if not (params.method.isascii() and params.method.isalpha()):
        raise Failure("`method` must be one word, such as GET or POST")
    if params.creates and os.path.exists(params.creates):
        return Result(stdout=f"skipped, since '{params.creates}' exists")
    if params.removes and not os.path.exists(params.removes):
        return Result(stdout=f"skipped, since '{params.removes}' does not exist")
    if context.check:
        return cannot_predict("A request may change anything, so check mode sends none.")
    started = time.monotonic()
    result = _exchange(params, context)
    values = result.values
    values["elapsed"] = int(time.monotonic() - started)
    if values["status"] not in params.status_code:
        result.failed = True
        values["msg"] = f"Status code was {values['status']} and not {params.status_code}: {values['msg']}"
    return result


def _exchange(params: Params, context: Context) -> Result:
    from runner.agent.host.http.client import request

    body, headers = _body(params, context)
    sending = request(
        params.url,
        params,
        method=params.method.upper(),
        body=_Replayable(body) if body else None,
        headers=headers | freshness_headers(params.dest or "", params.force),
        follow_redirects={"yes": "all", "no": "none"}.get(params.follow_redirects, params.follow_redirects),
        ca_path=params.ca_path,
        unix_socket=params.unix_socket,
    )
    with ExitStack() as stack:
        try:
            response = stack.enter_context(sending)
        except Failure as failure:  # No answer is status -1, which a task may expect.
            content: dict[str, Any] = {"content": ""} if params.return_content else {}
            return Result(remedy=failure.result.remedy, redirected=False, **content, **failure.result.values)
        result = _receive(params, context, response)
        result.values = _summary(params, response) | result.values
        return result


class _Replayable:
    """A body that can be sent again, after a 401 or a redirect."""

    def __init__(self, content: Content) -> None:
        self.content = content

    def __iter__(self) -> Iterator[bytes]:
        return self.content.chunks()


def _body(params: Params, context: Context) -> tuple[Content | None, dict[str, str]]:
    from runner.agent.host.http.bodies import encode_body, named_files

    def file(name: str) -> Content:
        return OnDisk(name) if params.remote_src else context.uploads[name]

    names = named_files(params.body) if params.body_format == "form-multipart" else []
    data, kind = encode_body(params.body, params.body_format, {name: file(name) for name in names})
    content: Content | None = None if data is None else InMemory(data)
    if params.src:
        content = file(params.src if params.remote_src else "src")
    headers = {"Content-Length": str(content.size)} if content else {}
    return content, headers | ({"Content-Type": kind} if kind else {})


def _receive(params: Params, context: Context, response: "Response") -> Result:
    subtype = response.headers.get_content_subtype()
    is_json = subtype in ("json", "javascript") or subtype.endswith("+json")
    result, data = Result(), b""
    if params.dest and response.status in params.status_code:
        dest = os.path.join(params.dest, response.file_name) if os.path.isdir(params.dest) else params.dest
        if response.status == 304:
            result = apply_attributes(context, followed(dest), params)
        else:
            with atomic_write.temporary_file(atomic_write.scratch_folder(), response.chunks()) as download:
                body = OnDisk(download)
                result = write_file(context, dest, body, params)
                if params.return_content or is_json:
                    if body.size > LARGEST_DOWNLOAD:
                        context.warn(f"The body is too large to return, but {dest} has it.")
                    else:
                        data = b"".join(body.chunks())
        result.values.update(describe(dest), path=dest)
    elif params.return_content or is_json:
        data = response.read()
    try:
        text = data.decode(response.headers.get_content_charset("utf-8"), "surrogateescape")
    except (LookupError, UnicodeError):
        text = data.decode(errors="surrogateescape")
    if params.return_content:
        result.values["content"] = text
    if is_json:
        with suppress(ValueError, RecursionError):
            result.values["json"] = json.loads(text)
    return result


def _summary(params: Params, response: "Response") -> dict[str, Any]:
    from urllib.parse import urljoin

    headers = {
        name.lower().replace("-", "_"): ", ".join(response.headers.get_all(name, []))
        for name in response.headers
    }
    if "location" in headers:
        with suppress(ValueError):
            headers["location"] = urljoin(response.url, headers["location"])
    # A server must not be able to set the keys that say how the task went.
    for reserved in ("changed", "failed", "skipped", "unreachable", "ansible_facts", "exception", "json"):
        headers.pop(reserved, None)
    return {
        **headers,
        "status": response.status,
        "msg": response.message,
        "url": without_password(response.url),
        "redirected": response.redirected,
        "cookies": response.cookies,
        "cookies_string": "; ".join(f"{name}={value}" for name, value in response.cookies.items()),
    }
