"""What a model's answers are worth: metrics, explanations, the label audit and the report."""
