#!/bin/sh
# Prints "UNIT PID STARTED CONFIG" for each containerd that the host runs. CONFIG is empty if none was named.
booted=$(sed -n 's/^btime //p' /proc/stat)
for name in $(grep -slx containerd /proc/[0-9]*/comm); do
    process=${name%/comm}
    [ "$process/root" -ef / ] || continue  # one inside a pod
    read -r _ _ _ parent _ < "$process/stat" || continue
    grep -qsx containerd "/proc/$parent/comm" && continue  # a child, on its way to becoming a shim
    ticks=$(cut -d ' ' -f 22 "$process/stat") || continue
    unit=$(sed -n 's|.*/\([^/]*\)\.service$|\1|p' "$process/cgroup" | tail -n 1)
    config=$(tr '\0' '\n' < "$process/cmdline" | sed -n -E '/^--?(c|config)$/{n;p;}; s/^--?(c|config)=//p')
    echo "${unit:-unknown} ${process#/proc/} $((booted + ticks / 100)) $config"
done
