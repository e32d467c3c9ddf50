---
# Variables for every node that has a zone. A file named after one zone's group overrides them there.
node_zone: "{{ kplay_node.labels['topology.kubernetes.io/zone'] }}"
