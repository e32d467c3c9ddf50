"""What kplay does to Node objects: records, annotations, cordons and drains."""

from runner.kube import names

CORDON_ANNOTATION = f"{names.PREFIX}cordon"  # Here, as every run needs it and the rest loads slowly.
