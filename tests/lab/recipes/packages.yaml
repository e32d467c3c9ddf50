# The packages that the lab builds.
#   for      the repositories that carry it (default: debian, redhat and suse)
#   files    path: text. A text that starts with #! is executable.
#   links    path: target
#   borrows  Debian package: patterns of the files to take from it, so that the programs are real
#   post     runs after the files are in place; preun runs before the package is removed for good

- name: lab-hello
  versions: ["1.0", "2.0"]
  files:
    /usr/bin/lab-hello: |
      #!/bin/sh
      echo hello @VERSION@
    /etc/lab-hello.conf: |
      greeting = hello

- name: lab-needs-hello
  needs: [lab-hello]
  files:
    /usr/bin/lab-needs-hello: |
      #!/bin/sh
      exec lab-hello

- name: lab-stale
  versions: ["1.0", "2.0"]
  files:
    /usr/bin/lab-stale: |
      #!/bin/sh
      echo stale @VERSION@

- name: lab-slow
  files:
    /usr/share/lab-slow/about: Takes four seconds to install.
  post: |
    echo started > /var/lib/lab-slow
    sleep 4
    echo finished > /var/lib/lab-slow
  preun: rm -f /var/lib/lab-slow

- name: lab-daemon
  files:
    /usr/lib/systemd/system/lab-daemon.service: |
      [Unit]
      Description=A daemon that does nothing
      [Service]
      ExecStart=/bin/sleep infinity
      ExecReload=/bin/sh -c 'echo reloaded >> /run/lab-daemon.reloads'
      [Install]
      WantedBy=multi-user.target
  post: systemctl daemon-reload
  preun: systemctl disable --now lab-daemon.service

- name: lab-extra
  for: [signed/deb, signed/rpm]
  files:
    /usr/bin/lab-extra: |
      #!/bin/sh
      echo extra

# What makes a node a stand-in for its distribution.

- name: rocky-release
  for: [redhat]
  versions: ["9.4"]
  provides: [/bin/sh, system-release, redhat-release, system-release(releasever) = 9]
  files:
    /usr/lib/os-release: |
      NAME="Rocky Linux"
      VERSION="9.4 (Blue Onyx)"
      ID="rocky"
      ID_LIKE="rhel centos fedora"
      VERSION_ID="9.4"
      PLATFORM_ID="platform:el9"
      PRETTY_NAME="Rocky Linux 9.4 (Blue Onyx)"
    /etc/rocky-release: |
      Rocky Linux release 9.4 (Blue Onyx)
  links:
    /etc/os-release: ../usr/lib/os-release
    /etc/redhat-release: rocky-release
    /etc/system-release: rocky-release

- name: openSUSE-release
  for: [suse]
  versions: ["15.6"]
  provides: [/bin/sh, distribution-release]
  files:
    /usr/lib/os-release: |
      NAME="openSUSE Leap"
      VERSION="15.6"
      ID="opensuse-leap"
      ID_LIKE="suse opensuse"
      VERSION_ID="15.6"
      PRETTY_NAME="openSUSE Leap 15.6"
    /etc/products.d/Leap.prod: |
      <?xml version="1.0" encoding="UTF-8"?>
      <product schemeversion="0">
        <vendor>openSUSE</vendor><name>Leap</name><version>15.6</version><release>0</release>
        <arch>x86_64</arch><summary>openSUSE Leap 15.6</summary>
      </product>
  links:
    /etc/os-release: ../usr/lib/os-release
    /etc/products.d/baseproduct: Leap.prod

- name: ca-certificates
  for: [redhat]
  folders: [/etc/pki/ca-trust/source/anchors, /etc/pki/ca-trust/extracted/pem]
  files:
    /usr/bin/update-ca-trust: |
      #!/bin/sh
      find /usr/share/ca-certificates /etc/pki/ca-trust/source/anchors -xtype f | sort |
          xargs -d '\n' sed -s '$a\' > /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
  links:
    /etc/pki/tls/cert.pem: /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
    /etc/pki/tls/certs/ca-bundle.crt: /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
    /etc/ssl/certs/ca-certificates.crt: /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
  post: update-ca-trust

- name: ca-certificates
  for: [suse]
  folders: [/etc/pki/trust/anchors, /var/lib/ca-certificates]
  files:
    /usr/sbin/update-ca-certificates: |
      #!/bin/sh
      find /usr/share/ca-certificates /etc/pki/trust/anchors -xtype f | sort |
          xargs -d '\n' sed -s '$a\' > /var/lib/ca-certificates/ca-bundle.pem
  links:
    /etc/ssl/ca-bundle.pem: /var/lib/ca-certificates/ca-bundle.pem
    /etc/ssl/certs/ca-certificates.crt: /var/lib/ca-certificates/ca-bundle.pem
  post: update-ca-certificates

# RedHat 9 names the initiator when iscsid first starts; Suse does when the package is installed.

- name: iscsi-initiator-utils
  for: [redhat]
  versions: ["6.2.1"]
  borrows: &iscsi
    open-iscsi: [sbin/iscsid, sbin/iscsiadm, sbin/iscsi-iname, etc/iscsi/iscsid.conf]
    libopeniscsiusr: ["**/*.so.*"]
    libisns0: ["**/*.so.*"]
  files:
    /usr/lib/systemd/system/iscsid.service: &iscsid-service |
      [Unit]
      Description=Open-iSCSI
      Wants=iscsi-init.service
      After=iscsi-init.service
      [Service]
      Type=notify
      ExecStart=/usr/sbin/iscsid -f
      [Install]
      WantedBy=multi-user.target
      Also=iscsid.socket
    /usr/lib/systemd/system/iscsid.socket: &iscsid-socket |
      [Socket]
      ListenStream=@ISCSIADM_ABSTRACT_NAMESPACE
      [Install]
      WantedBy=sockets.target
    /usr/lib/systemd/system/iscsi-init.service: |
      [Unit]
      ConditionPathExists=!/etc/iscsi/initiatorname.iscsi
      [Service]
      Type=oneshot
      ExecStart=/bin/sh -c 'echo "InitiatorName=$(iscsi-iname -p iqn.1994-05.com.redhat)" > /etc/iscsi/initiatorname.iscsi'
  post: systemctl daemon-reload; systemctl -q enable iscsid.socket
  preun: &stop-iscsid systemctl -q disable --now iscsid.socket iscsid.service

- name: open-iscsi
  for: [suse]
  versions: ["2.1.10"]
  borrows: *iscsi
  files:
    /usr/lib/systemd/system/iscsid.service: *iscsid-service
    /usr/lib/systemd/system/iscsid.socket: *iscsid-socket
  post: |
    name=/etc/iscsi/initiatorname.iscsi
    if [ ! -e $name ]; then
        umask 077
        printf '## Each initiator needs a name of its own.\nInitiatorName=%s\n' \
            "$(iscsi-iname -p iqn.1996-04.de.suse:01)" > $name
    fi
    systemctl daemon-reload; systemctl -q enable iscsid.socket
  preun: *stop-iscsid

- &nfs
  name: nfs-utils
  for: [redhat]
  borrows: {nfs-common: ["sbin/*mount.nfs*", sbin/showmount]}
- {<<: *nfs, name: nfs-client, for: [suse]}

- name: device-mapper
  for: [redhat, suse]
  borrows: {dmsetup: [sbin/dmsetup]}

- name: cryptsetup
  for: [redhat, suse]
  borrows: {cryptsetup-bin: [sbin/cryptsetup]}

- &multipath
  name: device-mapper-multipath
  for: [redhat]
  needs: [device-mapper]
  borrows:
    multipath-tools: ["sbin/multipath*", "**/*.so*", "**/multipathd.s*"]
    libedit2: ["**/*.so.*"]
    libbsd0: ["**/*.so.*"]
    libaio1: ["**/*.so.*"]
    liburcu8: ["**/*.so.*"]
  post: systemctl daemon-reload
  preun: systemctl -q disable --now multipathd.socket multipathd.service
- {<<: *multipath, name: multipath-tools, for: [suse]}

- name: jq
  for: [redhat, suse]
  versions: ["1.6"]
  borrows: {jq: [usr/bin/jq], libjq1: ["**/*.so.*"], libonig5: ["**/*.so.*"]}
