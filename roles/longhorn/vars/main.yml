---
longhorn_in_container: "{{ 'container' in ansible_facts.virtualization_tech_guest }}"
longhorn_may_write_etc: "{{ not (kplay_platform.immutable and kplay_platform.paths['/etc'] == 'read_only') }}"
longhorn_broken_kernels: ^(6\.5\.6|5\.15\.0-94|6\.5\.0-21|6\.5\.0-1014-aws)(?![0-9])
longhorn_dns: [] # Stays so if a `when` skips the role on the first node, which looks for all.
longhorn_dns_namespace: kube-system
longhorn_image_tools: [iscsiadm, mount.nfs, cryptsetup, dmsetup, awk, bash, blkid, curl, findmnt, grep, lsblk]
longhorn_talos_extensions: {iscsiadm: siderolabs/iscsi-tools, fstrim: siderolabs/util-linux-tools}
longhorn_found_tools: "{{ longhorn_tools.files | map(attribute='path') | map('basename') }}"
longhorn_kubelet_units: "{{ longhorn_components.kubelets | default([]) | map(attribute='unit') | select | unique }}"
longhorn_v2_modules: [nvme_tcp, uio_pci_generic, vfio_pci]
longhorn_v2_cpu_flags: {x86_64: sse4_2, aarch64: asimd}
longhorn_v2_pages: "{{ (longhorn_v2_huge_pages_mib | int + 1) // 2 }}"
