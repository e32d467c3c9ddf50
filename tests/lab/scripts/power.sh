# A container node's power supply: a reboot ends the PID namespace, and the node starts again.
while :; do
    ip netns add "$LINK"
    ip link add "$LINK" up master "$BRIDGE" type veth peer eth0 address "$MAC" netns "$LINK"
    printf '%s\n' "address add $ADDRESS/24 dev eth0" 'link set eth0 up' 'link set lo up' | ip -n "$LINK" -batch -
    (
        for cgroup in $CGROUPS; do echo $BASHPID > "$cgroup/cgroup.procs"; done
        exec nsenter --net="/run/netns/$LINK" unshare --mount --pid --uts --ipc --cgroup --kill-child "$NODE/boot"
    ) || true
    rm -f "$NODE/init.pid"
    ip link delete "$LINK"
    ip netns delete "$LINK"
    sleep 1
done
