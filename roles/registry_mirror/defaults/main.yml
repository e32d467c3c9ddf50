---
registry_mirror_url: ""
registry_mirror_registry: docker.io
registry_mirror_mirrors: []
registry_mirror_absent: []
registry_mirror_config_file: ""
