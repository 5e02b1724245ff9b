"""What is read of Lean source and of replies without Lean."""
