"""Install, upgrade or remove packages on the RedHat family, with dnf 5, dnf 4, tdnf or yum."""

from runner.agent.context import Context
from runner.agent.host.packages import rpm
from runner.agent.host.packages.changes import Changes
from runner.agent.host.packages.dnf_params import Params
from runner.agent.host.packages.dnf_tool import Dnf, NoIndex, find_program
from runner.agent.host.packages.rpm import requests_for
from runner.agent.host.packages.system import has_wildcard, package_names
from runner.agent.host.packages.tdnf_tool import Tdnf
from runner.agent.host.platform import PLATFORM
from runner.agent.result import Failure, Result
from runner.agent.traits import Traits

__all__ = ["Params", "run"]

TRAITS = Traits(aliases=("yum", "dnf5"), manages_packages=True)
EXAMPLE = """
- name: Install the iSCSI tools
  dnf:
    name: iscsi-initiator-utils
    state: present
"""
RETURNS = {
    "results": "A line for each package installed or removed; with `list`, a mapping for each.",
    "failures": "What could not be found, if the task failed.",
    "msg": "`Nothing to do` where that is so.",
    "rc": "The tool's exit status.",
}

Steps = dict[str, list[str]]  # The arguments of each verb that has work to do.


def run(params: Params, context: Context) -> Result:
    database = rpm.Database(params.installroot)
    state = params.state or ("absent" if params.autoremove else "present")
    removing = state in ("absent", "removed")
    names = package_names(params.name)
    if names and PLATFORM.immutable:
        from runner.agent.host.packages import image

        return image.confirm(names, state)
    program, flavour = find_program(params.use_backend)
    dnf = (Tdnf if flavour == "tdnf" else Dnf)(program, flavour, params.common_options(flavour), database)
    if params.update_cache and not context.check and not (removing and names):
        dnf.refresh(params.lock_timeout)
    if params.list_ is not None:
        what = "".join(package_names([params.list_]))
        return Result(msg="", results=dnf.listing(what, offline=context.check))

    groups = [name for name in names if name.startswith("@")]
    with requests_for([n for n in names if n not in groups], database, params.validate_certs) as requests:
        if removing:
            steps = _removals(params, requests, groups, dnf, context)
        else:
            steps = _installations(params, requests, groups, dnf, context)
        changes = _predict(params, steps, dnf) if context.check else _apply(params, steps, dnf)
        if not (context.check or params.download_only or params.skip_broken):
            dnf.confirm_installed([each for each in requests if str(each) in steps.get("install", ())])
    results = [f"Installed: {each}" for each in sorted(changes.new)]
    results += [f"Removed: {each}" for each in sorted(changes.gone)]
    if params.download_only:
        results = [line.replace("Installed", "Downloaded") for line in results if "Installed" in line]
    message = "Check mode: No changes made, but would have if not in check mode" if context.check else ""
    message = message if changes else "Nothing to do"
    return Result(bool(changes), diffs=changes.diffs(), msg=message, rc=0, results=results)


def _installed_groups(groups: list[str], dnf: Dnf, context: Context) -> list[str]:
    known = dnf.installed_groups(offline=context.check) if groups else set()
    return [group for group in groups if group.lstrip("@^").lower() in known]


def _removals(
    params: Params, requests: list[rpm.Request], groups: list[str], dnf: Dnf, context: Context
) -> Steps:
    if any(request.name == "*" for request in requests):
        raise Failure("the name `*` would remove every package")
    found = dnf.database.satisfying(requests).values()
    arguments = sorted({str(package) for packages in found for package in packages})
    streams = [group for group in groups if ":" in group]
    arguments += _installed_groups(groups, dnf, context) + streams
    steps = {"remove": arguments} if arguments else {}
    return steps | {"autoremove": []} if params.autoremove else steps


def _installations(
    params: Params, requests: list[rpm.Request], groups: list[str], dnf: Dnf, context: Context
) -> Steps:
    latest = params.state == "latest"
    if any(request.name == "*" for request in requests):
        if not latest:
            raise Failure("the name `*` works only with `state: latest`")
        return {"upgrade": []}
    steps: Steps = {"install": [], "downgrade": [], "upgrade": []}
    for request, installed in dnf.database.satisfying(requests).items():
        if installed and latest and not request.file and not request.pinned:
            steps["upgrade"] += [str(request)] if request.operator else [each.name for each in installed]
        if not installed:
            verb = _verb_for_absent(params, request, dnf.database, context)
            steps.get(verb, []).append(request.file or str(request))
        elif latest and has_wildcard(request.name) and not params.update_only:
            steps["install"].append(request.name)
    present = _installed_groups(groups, dnf, context)
    steps["upgrade"] += present if latest else []
    steps["install"] += [] if params.update_only else [group for group in groups if group not in present]
    return {verb: arguments for verb, arguments in steps.items() if arguments}


def _verb_for_absent(params: Params, request: rpm.Request, database: rpm.Database, context: Context) -> str:
    # Kernels stand side by side, so an older one is no downgrade.
    newer = [each for each in database.newer_than(request) if not each.name.startswith("kernel")]
    if newer and params.allow_downgrade:
        return "downgrade"
    if newer:
        context.warn(f"{newer[0]} is newer than {request}, and stays; `allow_downgrade: true` replaces it")
        return "keep"
    if params.update_only:
        older = rpm.Request(request.pinned[0] if request.pinned else request.name)
        return "upgrade" if database.named([older])[older] else "keep"
    return "install"


def _predict(params: Params, steps: Steps, dnf: Dnf) -> Changes:
    changes = Changes()
    for verb, arguments in steps.items():
        try:
            changes |= dnf.predict([verb, *params.options_for(verb, dnf.flavour, check=True), *arguments])
        except NoIndex:
            if verb == "autoremove":
                changes |= Changes(gone={"unneeded dependencies"})
            else:
                listed = set(arguments or ["upgrades"])
                changes |= Changes(gone=listed) if verb == "remove" else Changes(new=listed)
    return changes


def _apply(params: Params, steps: Steps, dnf: Dnf) -> Changes:
    if not steps:
        return Changes()
    before = dnf.database.all()
    fetched = Changes()
    for verb, arguments in steps.items():
        done = dnf.apply([verb, *params.options_for(verb, dnf.flavour), *arguments], params.lock_timeout)
        if params.download_only:
            fetched |= Changes(new=dnf.transaction(done.stdout, before).new)
    return fetched | Changes.between(map(str, before), map(str, dnf.database.all()))
