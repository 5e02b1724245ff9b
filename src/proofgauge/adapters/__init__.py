"""Rewards and tasks in the shapes that trainers and evaluation frameworks expect."""
