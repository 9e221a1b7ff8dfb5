"""The resolver: from the text of a statement to the fields that it reads. Start at `analyser`."""
