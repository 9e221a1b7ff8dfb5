"""From DDL, in a dump or in a log, to changes in a source's catalog."""
