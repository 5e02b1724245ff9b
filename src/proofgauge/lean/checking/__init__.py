"""From an answer to its verdict, on the worker."""
