"""Archives, workbooks and lists that people upload."""
