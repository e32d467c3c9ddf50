---
argument_specs:
  main:
    short_description: Install the iSCSI initiator, name it, load iscsi_tcp and start iscsid
    description:
      - A node that has an initiator name keeps it. No other package is upgraded.
    options:
      iscsi_initiator_prefix:
        description: How a new initiator name starts, such as iqn.2024-01.com.example. Empty means the family's own.
        type: str
        default: ""
      iscsi_require_unique_name:
        description: Fail the nodes that share an initiator name, as clones of one image do.
        type: bool
        default: true
