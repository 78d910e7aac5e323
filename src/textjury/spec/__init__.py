"""What a user asks for: a jury, a preset, or either with some settings changed."""
