---
nfs_client_package: nfs-common
