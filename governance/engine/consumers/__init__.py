"""The consumer's check: where SQL files and dbt projects use fields that are going, and the fixes for those uses."""
