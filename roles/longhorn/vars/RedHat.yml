---
longhorn_packages: [cryptsetup, device-mapper]
longhorn_tool_packages:
  awk: gawk
  bash: bash
  blkid: util-linux
  curl: curl
  findmnt: util-linux
  grep: grep
  lsblk: util-linux
