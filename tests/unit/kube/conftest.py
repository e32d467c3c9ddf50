import subprocess

import pytest

from tests.unit.kube.server import Server


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """Self-signed, so it serves as authority, server and client."""
    path = tmp_path_factory.mktemp("tls") / "api.crt"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api"
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:api.test"]
    files = ["-keyout", path.with_suffix(".key"), "-out", path]
    subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)
    return path


@pytest.fixture
def server(tmp_path, certificate):
    return Server(tmp_path, certificate)


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (
        "KUBECONFIG",
        "KUBERNETES_SERVICE_HOST",
        "HTTPS_PROXY",
        "https_proxy",
        "NO_PROXY",
        "no_proxy",
    ):
        monkeypatch.delenv(name, raising=False)
