"""One file a module; the file's name is the module's."""
