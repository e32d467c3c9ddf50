---
argument_specs:
  main:
    short_description: Add a certificate authority to the node's trust store, or take it out
    options:
      ca_certificate_file:
        description: A PEM file on the machine that runs kplay, with one certificate or several.
        type: path
        default: ""
      ca_certificate_content:
        description: The PEM text itself, in place of a file.
        type: str
        default: ""
      ca_certificate_name:
        description: Its name on the node. A run replaces what was stored under the same name.
        type: str
        default: kplay
      ca_certificate_state:
        description: Whether the node trusts it. Removal needs only the name.
        type: str
        choices: [present, absent]
        default: present
      ca_certificate_restart_runtime:
        description: After a change, restart the container runtime, one node at a time, so that image pulls follow it.
        type: bool
        default: false
