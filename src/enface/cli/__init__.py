"""The `enface` command: a thin shell that imports the library only once a command runs."""
