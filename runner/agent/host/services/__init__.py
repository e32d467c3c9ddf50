"""The back ends of the service modules."""
