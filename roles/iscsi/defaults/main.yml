---
iscsi_initiator_prefix: ""
iscsi_require_unique_name: true
