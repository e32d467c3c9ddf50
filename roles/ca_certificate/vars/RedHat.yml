---
ca_certificate_folder: /etc/pki/ca-trust/source/anchors
ca_certificate_bundle: /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
ca_certificate_update: update-ca-trust extract
