#!/bin/sh
# Prints "UNIT PID CONFIG" for each containerd that the host runs. CONFIG is empty if none was named.
for name in $(grep -slx containerd /proc/[0-9]*/comm); do
    process=${name%/comm}
    [ "$process/root" -ef / ] || continue  # one inside a pod
    unit=$(sed -n 's|.*/\([^/]*\)\.service$|\1|p' "$process/cgroup" | tail -n 1)
    config=$(tr '\0' '\n' < "$process/cmdline" | sed -n -E '/^--?(c|config)$/{n;p;}; s/^--?(c|config)=//p')
    echo "${unit:-unknown} ${process#/proc/} $config"
done
