"""What the statements of one SQL text use, and where in the text."""
