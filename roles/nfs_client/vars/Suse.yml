---
nfs_client_package: nfs-client
