"""Taking a node out of service and putting it back. All of it is API calls: nothing here starts a Job."""

from runner.kube import names

CORDON_ANNOTATION = f"{names.PREFIX}cordon"  # Here, as every run needs it and the rest loads slowly.
