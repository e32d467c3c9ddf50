"""Block devices for the QEMU node, and full folders for any node."""

from contextlib import contextmanager

# SELinux lets losetup write to a file of this type, and not to an ordinary one.
_ADD = "file=$(mktemp -p /srv); truncate -s 32M $file; chcon -t swapfile_t $file; losetup -fP --show $file"


def empty_disks(vm, count):
    return vm.sh(f"set -e; modprobe loop; for _ in $(seq {count}); do {_ADD}; done").split()


@contextmanager
def full_folder(node, path):
    node.sh(f"mkdir -p {path}; mount -t tmpfs -o size=8k full {path}")
    node.sh(f"cat /dev/zero > {path}/fill", check=False)
    try:
        yield
    finally:
        node.sh(f"umount -l {path}")
