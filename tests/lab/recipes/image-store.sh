# containerd/: a runtime's data with the images unpacked, so that a new node need not import them.
mkdir containerd
root=$BASE/root
mount --bind containerd "$root/var/lib/containerd" -o X-mount.mkdir
mount --bind "$IMAGES" "$root/mnt"
mount -t tmpfs tmpfs "$root/run"
mount -t tmpfs tmpfs "$root/tmp"
mount -t tmpfs tmpfs "$root/opt"
inside "$root" sh -ec '
    printf "version = 2\ndisabled_plugins = [\"io.containerd.grpc.v1.cri\"]\n" > /run/config.toml
    containerd --config /run/config.toml &
    for image in /mnt/*.tar; do ctr --connect-timeout 60s -n k8s.io images import "$image"; done
    kill $! && wait'
