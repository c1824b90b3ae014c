"""What a caller sees: the tasks, their options and results, and validation. Nothing here imports PyTorch."""
