"""Bytes, tables and times, as people save them."""
