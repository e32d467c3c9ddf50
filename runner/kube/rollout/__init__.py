"""Taking a node out of service and putting it back. All of it is API calls: nothing here starts a Job."""
