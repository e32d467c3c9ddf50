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
