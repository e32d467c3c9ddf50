"""The bridge's main program. Its arguments are a socket's descriptor, and maybe the folder of Ansible."""

import os
import sys


def main() -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    descriptor, library = int(sys.argv[1]), sys.argv[2]
    sys.path[:] = [folder for folder in sys.path if folder != here]
    if library and library not in sys.path:
        sys.path.insert(0, library)

    from importlib import import_module
    from types import ModuleType

    # Under a name of its own, since the folder above is called `ansible` too.
    package = sys.modules["kplay_bridge"] = ModuleType("kplay_bridge")
    package.__path__ = [here]
    import_module("kplay_bridge.server").serve(descriptor)


if __name__ == "__main__":
    main()
