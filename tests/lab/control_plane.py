"""etcd, the API server, the controllers, the scheduler, and the web server for the package repositories."""

import base64
import json
import secrets

from tests.lab.settings import BUILT, CONTROL, KUBECONFIG
from tests.lab.system import Daemon, LabError, run, succeeds, wait_for, write, write_script

BIN = BUILT / "kubernetes/bin"
CA_CERTIFICATE, CA_KEY = CONTROL / "ca.crt", CONTROL / "ca.key"
KUBELET_KUBECONFIG = CONTROL / "kubelet.conf"
DAEMONS = {
    name: Daemon(CONTROL / name)
    for name in ("etcd", "api-server", "controllers", "scheduler", "repositories")
}
REPOSITORIES = {
    "debian": BUILT / "debian-repository",
    "redhat": BUILT / "packages/redhat",
    "suse": BUILT / "packages/suse",
    "signed": BUILT / "packages/signed",
}


def configure(network):
    (CONTROL / "www").mkdir(parents=True)
    for name, folder in REPOSITORIES.items():
        (CONTROL / "www" / name).symlink_to(folder)
    _write_credentials(network)
    for name, command in _commands(network).items():
        write_script(DAEMONS[name].script, "exec " + " ".join(command.split()))


def start():
    """Start, in order, each daemon that is not running."""
    for name, daemon in DAEMONS.items():
        if not daemon.running:
            daemon.start()
            if name == "api-server":
                _wait_for_api_server()


def stop():
    for daemon in reversed(DAEMONS.values()):
        daemon.stop()


def stop_api_server():
    """The controllers stop too: their watches back off further with each outage, and later tests pay."""
    DAEMONS["api-server"].stop()
    DAEMONS["controllers"].stop()


def issue_certificate(folder, user, groups=(), extensions=()):
    """Write client.crt and client.key, signed by the cluster's authority, and return their paths."""
    subject = "".join(f"/O={group}" for group in groups) + f"/CN={user}"
    options = [word for text in ("basicConstraints=CA:FALSE", *extensions) for word in ("-addext", text)]
    certificate, key = folder / "client.crt", folder / "client.key"
    _new_certificate(certificate, key, subject, "-CA", CA_CERTIFICATE, "-CAkey", CA_KEY, *options)
    return certificate, key


def _new_certificate(certificate, key, subject, *options):
    request = ("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
    run("openssl", *request, "-keyout", key, "-out", certificate, "-subj", subject, *options)


def _write_credentials(network):
    usage = "keyUsage=critical,keyCertSign,digitalSignature"
    _new_certificate(CA_CERTIFICATE, CA_KEY, "/CN=kplay-lab", "-addext", usage)
    names = f"subjectAltName=IP:{network.host},DNS:kubernetes,DNS:kubernetes.default.svc"
    for file in issue_certificate(CONTROL, "api-server", ["system:masters"], [names]):
        file.rename(file.with_stem("api"))
    tokens = {user: secrets.token_hex(16) for user in ("admin", "kubelet", "control-plane")}
    write(
        CONTROL / "tokens.csv",
        "".join(f"{key},{user},{user},system:masters\n" for user, key in tokens.items()),
    )
    paths = {"admin": KUBECONFIG, "kubelet": KUBELET_KUBECONFIG, "control-plane": CONTROL / "kubeconfig"}
    for user, path in paths.items():
        write(path, _kubeconfig(network, user, tokens[user]), mode=0o600)


def _kubeconfig(network, user, token):
    authority = base64.b64encode(CA_CERTIFICATE.read_bytes()).decode()
    cluster = {"server": f"https://{network.host}:443", "certificate-authority-data": authority}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "kplay-lab",
        "clusters": [{"name": "kplay-lab", "cluster": cluster}],
        "users": [{"name": user, "user": {"token": token}}],
        "contexts": [{"name": "kplay-lab", "context": {"cluster": "kplay-lab", "user": user}}],
    }
    return json.dumps(config, indent=2)


def _commands(network):
    etcd = f"http://127.215.{network.slot}.1"
    controller = "--kubeconfig kubeconfig --leader-elect=false --secure-port 0"
    return {
        "etcd": f"""{BIN}/etcd --data-dir etcd-data --unsafe-no-fsync --listen-peer-urls {etcd}:12380
            --listen-client-urls {etcd}:12379 --advertise-client-urls {etcd}:12379""",
        # The `kubernetes` Service gets the range's first address and port 443. That is where the server
        # listens, so pods reach it with no kube-proxy.
        "api-server": f"""{BIN}/kube-apiserver --etcd-servers {etcd}:12379 --allow-privileged
            --bind-address {network.host} --advertise-address {network.host} --secure-port 443
            --service-cluster-ip-range {network.address(0)}/28 --endpoint-reconciler-type none
            --tls-cert-file api.crt --tls-private-key-file api.key --client-ca-file ca.crt
            --token-auth-file tokens.csv --authorization-mode RBAC
            --kubelet-client-certificate api.crt --kubelet-client-key api.key
            --kubelet-preferred-address-types InternalIP --service-account-issuer kplay-lab
            --service-account-key-file api.crt --service-account-signing-key-file api.key""",
        "controllers": f"""{BIN}/kube-controller-manager {controller} --root-ca-file ca.crt
            --service-account-private-key-file api.key
            --cluster-signing-cert-file ca.crt --cluster-signing-key-file ca.key""",
        "scheduler": f"{BIN}/kube-scheduler {controller}",
        "repositories": f"{BUILT}/images/busybox/bin/busybox httpd -f -p {network.host}:8080 -h www",
    }


def _wait_for_api_server():
    ready = (BIN / "kubectl", "--kubeconfig", KUBECONFIG, "get", "--raw", "/readyz")
    server = DAEMONS["api-server"]
    wait_for("the API server", lambda: not server.running or succeeds(*ready), 120, interval=0.4)
    if not server.running:
        raise LabError(f"the API server ended:\n{server.last_words}")
