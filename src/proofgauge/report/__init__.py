"""Scores, their intervals, and tables of them."""
