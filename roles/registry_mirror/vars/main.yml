---
registry_mirror_all: >-
  {{ ([{'registry': registry_mirror_registry, 'url': registry_mirror_url}] if registry_mirror_url else [])
     + registry_mirror_mirrors }}
registry_mirror_registries: "{{ registry_mirror_all | map(attribute='registry') | unique }}"

# The units that run containerd, and the configuration that each gives it unless told otherwise.
registry_mirror_units:
  containerd: /etc/containerd/config.toml
  k3s: /var/lib/rancher/k3s/agent/etc/containerd/config.toml
  k3s-agent: /var/lib/rancher/k3s/agent/etc/containerd/config.toml
  rke2-server: /var/lib/rancher/rke2/agent/etc/containerd/config.toml
  rke2-agent: /var/lib/rancher/rke2/agent/etc/containerd/config.toml
registry_mirror_generated: "{{ registry_mirror_unit != 'containerd' }}"
registry_mirror_registries_yaml: /etc/rancher/{{ registry_mirror_unit.split('-')[0] }}/registries.yaml
registry_mirror_default_folder: /etc/containerd/certs.d

# The plugin that holds the `registry` table, by the version of the configuration.
registry_mirror_plugins: {1: cri, 2: io.containerd.grpc.v1.cri, 3: io.containerd.cri.v1.images}
registry_mirror_text: "{{ registry_mirror_slurp.content | default('version = 2' | b64encode) | b64decode }}"
registry_mirror_version: >-
  {{ registry_mirror_text | regex_findall('(?m)^\s*version\s*=\s*(\d+)') | first | default(1) | int }}
registry_mirror_plugin: "{{ registry_mirror_plugins[[registry_mirror_version | int, 3] | min] }}"

# What containerd makes of it. k3s and rke2 write all of it out, so there the file itself tells.
registry_mirror_merged: "{{ registry_mirror_dump.stdout | default(registry_mirror_text) }}"
registry_mirror_old_tables: >-
  {{ registry_mirror_merged | regex_findall('(?m)^\s*\[plugins\..*\.registry\.(mirrors\..+|configs\..+\.tls)\]') }}
registry_mirror_config_path_pattern: >-
  (?m)^\s*\[plugins\..*cri.*\.registry\].*\n(?:(?!\s*\[).*\n)*?\s*config_path\s*=\s*["']([^"'\n]+)
registry_mirror_config_path: >-
  {{ registry_mirror_merged | regex_findall(registry_mirror_config_path_pattern)
     | reject('eq', registry_mirror_unset) | first | default('') }}
registry_mirror_folder: "{{ registry_mirror_config_path.split(':')[0] or registry_mirror_default_folder }}"

# containerd 2 may show these two folders when none is set, and some releases then read neither.
registry_mirror_unset: >-
  {{ '' if kplay_node.info.containerRuntimeVersion is match('containerd://v?1[.]')
     else '/etc/containerd/certs.d:/etc/docker/certs.d' }}
