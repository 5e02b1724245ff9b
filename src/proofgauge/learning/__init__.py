"""Training: its loop, its checkpoints, and what a trained model's folder records."""
