"""The back end that needs nothing but the toolchain's `lean` command."""
