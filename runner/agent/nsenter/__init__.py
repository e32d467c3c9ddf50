"""Makes a process of the pod one of the host, which keeps its Python from the image."""
