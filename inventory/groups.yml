---
# Groups by node label. To tie a copy of this file to one cluster, add `context: NAME`.
groups:
  storage:
    selector:  # A node joins if either line matches.
      - node-role.kubernetes.io/storage
      - storage,storage!=false

# One group for each zone, such as zone_eu_west_1a, all of them under `zones`.
keyed_groups:
  - key: topology.kubernetes.io/zone
    prefix: zone
    parent_group: zones
