---
argument_specs:
  main:
    short_description: Install the NFS mount helpers and load the kernel's NFS client
    options:
      nfs_client_modules:
        description: The kernel modules to load, now and at boot.
        type: list
        elements: str
        default: [nfs]
