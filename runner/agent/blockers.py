"""The values of a failed result's `blocked_by`: states of a node that few tasks can mend."""

INTERRUPTED_DPKG = "interrupted_dpkg"
MISSING_KERNEL_MODULE = "missing_kernel_module"
