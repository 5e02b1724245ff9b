"""Scheduling, storage and resumption."""
