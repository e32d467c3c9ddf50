"""Define or remove a repository for dnf or yum. An option that the task leaves out is not in the file."""

import os
from typing import Any, Literal

from runner.agent.context import Context
from runner.agent.host.files import operations
from runner.agent.host.files.attributes import FileAttributes
from runner.agent.host.packages import repo_files
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, param, required_if
from runner.agent.traits import Traits

TRAITS = Traits(diff_shape="mapping", only_changes_files=True)
EXAMPLE = """
- name: Add the vendor's repository
  yum_repository:
    name: example
    description: Example packages
    baseurl: https://packages.example.com/el/$releasever/$basearch
    gpgcheck: true
    gpgkey: https://packages.example.com/key.asc
"""
RETURNS = {"repo": "The repository's id.", "state": "The state that the task asked for."}

_NOT_OPTIONS = {"name", "file", "reposdir", "state", *FileAttributes.declared()}


class Params(FileAttributes):
    name: str = param("The repository's id.")
    state: Literal["absent", "present"] = param("A file with no repository left is deleted.", "present")
    file: str | None = param("The file's name without `.repo`, if not the id.", None)
    reposdir: HostPath = param("The folder of .repo files.", "/etc/yum.repos.d")
    description: str | None = param("The name that people see.", None)
    baseurl: list[str] | None = param("The URLs of the folder that holds `repodata`.", None)
    metalink: str | None = param("The URL of a metalink that lists mirrors.", None)
    mirrorlist: str | None = param("The URL of a plain list of mirrors.", None)
    enabled: bool | None = param("Whether the repository is in use.", None)
    gpgcheck: bool | None = param("Check the signatures of packages.", None)
    repo_gpgcheck: bool | None = param("Check the signature of the index.", None)
    gpgkey: list[str] | None = param("The URLs of the signing keys.", None)
    gpgcakey: str | None = param("The URL of a key that vouches for those.", None)
    exclude: list[str] | None = param("Packages to hide.", None, aliases=("excludepkgs",))
    includepkgs: list[str] | None = param("The only packages to show.", None)
    priority: str | None = param("From 1 to 99; the lowest wins.", None)
    cost: str | None = param("Among equal packages, the cheapest repository's is taken.", None)
    module_hotfixes: bool | None = param("Show its packages even where a module would hide them.", None)
    skip_if_unavailable: bool | None = param("Go on without it if it cannot be reached.", None)
    enablegroups: bool | None = param("Use its package groups.", None)
    countme: bool | None = param("Let the mirrors count this system once a week.", None)
    metadata_expire: str | None = param("How long its index stays fresh.", None)
    username: str | None = param("The user for basic authentication.", None)
    password: str | None = param("That user's password.", None)
    proxy: str | None = param("A proxy's URL, or `_none_`.", None)
    proxy_username: str | None = param("The user for the proxy.", None)
    proxy_password: str | None = param("That user's password.", None)
    sslverify: bool | None = param("Check the server's certificate.", None, aliases=("validate_certs",))
    sslcacert: str | None = param("The authorities to check it with.", None, aliases=("ca_cert",))
    sslclientcert: str | None = param("A certificate to present.", None, aliases=("client_cert",))
    sslclientkey: str | None = param("That certificate's key.", None, aliases=("client_key",))
    timeout: str | None = param("Seconds to wait for a connection.", None)
    retries: str | None = param("How often to try a download.", None)
    bandwidth: str | None = param("The link's speed, in bytes a second.", None)
    throttle: str | None = param("The highest download rate, or a share of `bandwidth`.", None)
    ip_resolve: Literal["4", "6", "IPv4", "IPv6", "whatever"] | None = param("The IP version to use.", None)
    deltarpm_percentage: str | None = param("The largest delta worth using, as a share of its package.", None)
    s3_enabled: bool | None = param("For the S3 plugin: the repository is a bucket.", None)
    include: str | None = param("Another configuration file to read.", None)
    async_: bool | None = param("For yum: download in parallel.", None)
    deltarpm_metadata_percentage: str | None = param("For yum: the largest delta index worth fetching.", None)
    failovermethod: Literal["roundrobin", "priority"] | None = param("For yum: the order of mirrors.", None)
    http_caching: Literal["all", "packages", "none"] | None = param("For yum: what proxies may keep.", None)
    keepalive: bool | None = param("For yum: reuse connections.", None)
    keepcache: Literal["0", "1"] | None = param("For yum: keep downloaded packages.", None)
    metadata_expire_filter: (
        Literal["never", "read-only:past", "read-only:present", "read-only:future"] | None
    ) = param("For yum: the commands that may use an expired index.", None)
    mirrorlist_expire: str | None = param("For yum: how long the list of mirrors stays fresh.", None)
    protect: bool | None = param("For yum: other repositories cannot replace its packages.", None)
    ssl_check_cert_permissions: bool | None = param("For yum: check that certificates are readable.", None)
    ui_repoid_vars: str | None = param("For yum: variables to show after the id.", None)

    rules = (required_if("state", "present", "description"),)


def run(params: Params, context: Context) -> Result:
    if params.state == "present" and not (params.baseurl or params.metalink or params.mirrorlist):
        raise Failure("`state: present` also needs one of `baseurl`, `metalink`, `mirrorlist`")
    if not params.name or set(params.name) & set("[]/\n"):
        raise Failure(f"{params.name!r} is not a repository id")
    if not os.path.isdir(params.reposdir):
        raise Missing(f"the folder {params.reposdir} does not exist", "Create it, or correct `reposdir`.")
    path = os.path.join(params.reposdir, f"{params.file or params.name}.repo")
    text = operations.read_text(path) or ""
    old = repo_files.parse(text, path)
    options = _options(params) if params.state == "present" else None
    if options != old.get(params.name):
        section = repo_files.section(params.name, options) if options else ""
        text = repo_files.replace_section(text, params.name, section)

    if options or old.keys() - {params.name}:
        secret = any("password" in key for each in (*old.values(), options or {}) for key in each)
        result = operations.write_file(context, path, text, params, secret=secret)
    else:
        result = operations.remove_file(context, path) if old else Result()
    result.values |= {"repo": params.name, "state": params.state}
    return result


def _options(params: Params) -> dict[str, str]:
    return {
        "name" if name == "description" else name: _text(name, value)
        for name, value in params.given.items()
        if name not in _NOT_OPTIONS
    }


def _text(name: str, value: Any) -> str:
    if isinstance(value, list):
        return ("\n" if name in ("baseurl", "gpgkey") else " ").join(each.strip() for each in value)
    return str(int(value) if isinstance(value, bool) else value).strip()
