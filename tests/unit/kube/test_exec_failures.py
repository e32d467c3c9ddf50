import pytest

from runner.kube.jobs import kubelet

START = (
    "Internal error occurred: error executing command in container: failed to exec in container: failed to "
)
RUNC = 'start exec "1d": OCI runtime exec failed: '


@pytest.mark.parametrize(
    ("complaint", "cause", "remedy"),
    [
        (
            RUNC + "write /tmp/runc-process37: no space left on device: unknown",
            "the pod: write /tmp/runc-process37: no space left on device",
            "on the node, in /tmp.",
        ),
        (
            RUNC + "open /tmp/runc-process37: read-only file system: unknown",
            "read-only file system",
            "Make /tmp writable",
        ),
        (
            "create exec io: mkdir /run/containerd/io: no space left on device",
            "on device",
            "/run/containerd.",
        ),
        (RUNC + "something new", "something new", "container runtime"),
    ],
)
def test_a_failure_in_the_runtime_is_told_in_its_words(complaint, cause, remedy):
    error = kubelet.out_of_reach(START + complaint)
    assert error.message.endswith(cause) and remedy in error.remedy


def test_a_container_that_is_not_there_yet_is_no_failure():
    assert kubelet.out_of_reach('unable to upgrade connection: container not found ("agent")') is None
