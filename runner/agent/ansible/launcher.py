"""Runs one Python module as `__main__`, and reports what its own output cannot.

The host's Python runs this file too, so it imports nothing of kplay's, and keeps to Python 3.8.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
from typing import Any


def launch(main: str, library: str, report_fd: int) -> int:
    """`main` is a script's path, or the dotted name of a module in `library`. Returns the exit status."""
    instances: list[Any] = []
    report: dict[str, Any] = {}
    pid, status = os.getpid(), 0
    try:
        if os.path.isabs(main):
            runpy.run_path(main, run_name="__main__")
        else:
            _collect_instances(instances)
            # With these two, a module can start itself again under another Python.
            runpy.run_module(main, {"_module_fqn": main, "_modlib_path": library}, "__main__", alter_sys=True)
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
    except Exception as error:
        import traceback

        report = {"error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
        status = 1
    if os.getpid() == pid:  # Or the module has forked.
        report["secrets"] = [str(value) for each in instances for value in getattr(each, "no_log_values", ())]
        os.write(report_fd, json.dumps(report).encode())
    return status


def _collect_instances(instances: list[Any]) -> None:
    """Each `AnsibleModule` knows the values of the parameters that its module declares `no_log`."""
    kind = __import__("ansible.module_utils.basic", fromlist=["AnsibleModule"]).AnsibleModule
    initialize = kind.__init__

    def remember(self: Any, *args: Any, **kwargs: Any) -> None:
        instances.append(self)
        initialize(self, *args, **kwargs)

    kind.__init__ = remember


if __name__ == "__main__":
    main, library, report_fd = sys.argv[1:4]
    sys.path[0], sys.argv = library, [main, *sys.argv[4:]]
    sys.exit(launch(main, library, int(report_fd)))
