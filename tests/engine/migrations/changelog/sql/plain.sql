ALTER TABLE flags ADD from_file ${key};
