"""The host's certificate authorities. OpenSSL's own default names a file of the image, out of reach."""

import os

_CA_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def host_ca_bundle() -> str | None:
    return next(filter(os.path.isfile, _CA_BUNDLES), None)
