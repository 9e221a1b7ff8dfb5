"""Kafka, and the registries that hold its schemas."""
