---
nfs_client_modules: [nfs]
