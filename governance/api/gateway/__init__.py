"""The registry gateway: Confluent's API at /registry/, in front of the real registry."""
