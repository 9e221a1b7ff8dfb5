"""What is known of readers, sources and their coverage."""
