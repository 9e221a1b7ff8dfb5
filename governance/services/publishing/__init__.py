"""From a proposed change to a published version."""
