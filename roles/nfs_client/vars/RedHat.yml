---
nfs_client_package: nfs-utils
