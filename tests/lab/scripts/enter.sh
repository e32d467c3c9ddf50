# Run a program on a container node, in its namespaces and cgroups.
if ! read -r init 2> /dev/null < "$NODE/init.pid" || ! [ "/proc/$init/ns/net" -ef "/run/netns/$LINK" ]; then
    echo "${NODE##*/} is not running" >&2
    exit 255
fi
for cgroup in $CGROUPS; do echo $$ > "$cgroup/cgroup.procs"; done
exec nsenter --target "$init" --mount --uts --ipc --net --pid --cgroup \
    /usr/bin/setpriv --bounding-set $DENIED /usr/bin/env -i $LOGIN "$@"
