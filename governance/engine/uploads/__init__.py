"""Reading what people upload in bulk: archives, spreadsheets and lists of consumers."""
