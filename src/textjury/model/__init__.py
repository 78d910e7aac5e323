"""What a trained model is and does: its vote, predictions, explanations, metadata and file."""
