"""The code that runs under the user's Ansible, where kplay may not be installed.

It imports only the standard library, Ansible and, by relative names, its own files.
"""
