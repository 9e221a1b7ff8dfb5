ALTER TABLE flags ADD raw int;
