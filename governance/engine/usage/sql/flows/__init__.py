"""Column lineage in the resolver: its rules find each read, and these subclasses note where the read goes."""
