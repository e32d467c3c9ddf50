"""Credential plugins, and a handler that shows what a request presented."""


async def echo(request):
    peer = request.transport.get_extra_info("peercert")
    return {"authorization": request.headers.get("Authorization"), "certificate": bool(peer)}


def plugin(folder, script, **fields):
    (folder / "login").write_text(f'#!/bin/sh\ncd "{folder}"\necho "$KUBERNETES_EXEC_INFO" >> runs\n{script}')
    (folder / "login").chmod(0o755)
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./login", **fields}}


def numbered_tokens(expiry):
    return f"""printf '{{"status": {{"token": "t%s", "expirationTimestamp": "{expiry}"}}}}' $(wc -l < runs)"""
