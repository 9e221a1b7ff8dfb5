"""Snowflake, BigQuery, Databricks and Redshift: platforms that keep a history of their queries."""
