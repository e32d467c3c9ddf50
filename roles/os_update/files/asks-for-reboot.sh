#!/bin/sh
# Prints why the system needs a reboot, or nothing. It changes nothing.

for flag in /run/reboot-required /run/reboot-needed; do
    [ -e "$flag" ] && echo "$flag exists"
done

# Its status is also 1 where the plugin is missing, so go by what it says.
if command -v dnf >/dev/null; then
    LC_ALL=C dnf --cacheonly --disablerepo='*' needs-restarting -r 2>/dev/null | grep '^Reboot is required'
elif command -v needs-restarting >/dev/null; then
    LC_ALL=C needs-restarting -r 2>/dev/null | grep '^Reboot is required'
fi

# Minimal images have nothing that raises a flag for a new kernel.
booted=$(sed -n 's/^btime //p' /proc/stat)
for kernel in /boot/vmlinu[xz]-*; do
    [ -e "$kernel" ] && [ "$(stat -c %Z "$kernel")" -gt "$booted" ] && echo "$kernel is newer than this boot"
done

exit 0
