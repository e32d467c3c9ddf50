"""Request bodies in the formats of `uri`."""

import json
import os
from binascii import b2a_base64
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from runner.agent.host.files.content import Content
from runner.agent.result import Failure


def encode_body(body: Any, form: str, files: Mapping[str, Content]) -> tuple[bytes | None, str | None]:
    """The bytes and their Content-Type. `files` has the content of each part that only names a file."""
    if form == "form-multipart":
        return _multipart(body, files)
    kind = {"json": "application/json", "form-urlencoded": "application/x-www-form-urlencoded"}.get(form)
    if body is None:
        return None, kind
    if not isinstance(body, str):
        if form == "raw" and isinstance(body, dict | list):
            raise Failure("a `body` that is a mapping or a list needs a `body_format`, such as `json`")
        body = _form(body) if form == "form-urlencoded" else json.dumps(body)
    return body.encode(errors="surrogateescape"), kind


def named_files(body: Any) -> list[str]:
    parts = body.values() if isinstance(body, dict) else []
    return [
        it["filename"] for it in parts if isinstance(it, dict) and it.get("filename") and "content" not in it
    ]


def _form(body: Any) -> str:
    try:
        pairs = [(key, value) for key, value in (body.items() if isinstance(body, dict) else body)]
    except (TypeError, ValueError):
        raise Failure("a form's `body` must be a mapping, or a list of pairs") from None
    return urlencode([(key, value) for key, value in pairs if value is not None], doseq=True)


def _multipart(body: Any, files: Mapping[str, Content]) -> tuple[bytes, str]:
    if not isinstance(body, dict):
        raise Failure("with `form-multipart`, `body` must be a mapping")
    boundary = os.urandom(16).hex()
    parts = (f"--{boundary}\r\n".encode() + _part(name, body[name], files) for name in sorted(body))
    return b"".join(parts) + f"--{boundary}--\r\n".encode(), f"multipart/form-data; boundary={boundary}"


def _part(name: str, field: Any, files: Mapping[str, Content]) -> bytes:
    from mimetypes import guess_type

    field = field if isinstance(field, dict) else {"content": field, "mime_type": "text/plain"}
    if unknown := field.keys() - {"content", "filename", "mime_type", "multipart_encoding"}:
        raise Failure(f"the part `{name}` has no key `{min(unknown)}`")
    filename = field.get("filename") or ""
    headers = [f'Content-Disposition: form-data; name="{_quoted(name)}"']
    if filename:
        headers[0] += f'; filename="{_quoted(os.path.basename(filename))}"'
    kind = field.get("mime_type") or guess_type(filename)[0] or "application/octet-stream"
    headers.append(f"Content-Type: {kind}")
    if "content" in field:
        data = str(field["content"]).encode(errors="surrogateescape")
    elif not filename:
        raise Failure(f"the part `{name}` needs `content` or `filename`")
    else:
        data = b"".join(files[filename].chunks())
        if field.get("multipart_encoding", "base64") == "base64":
            headers.append("Content-Transfer-Encoding: base64")
            data = b"\r\n".join(
                b2a_base64(data[at : at + 57], newline=False) for at in range(0, len(data), 57)
            )
    return "\r\n".join([*headers, "", ""]).encode() + data + b"\r\n"


def _quoted(text: str) -> str:
    return text.translate({ord('"'): "%22", ord("\r"): "%0D", ord("\n"): "%0A"})
