"""A small client for the API server: kubeconfig, logins, requests, watches and exec."""
