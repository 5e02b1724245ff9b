"""Provers that know no language."""
