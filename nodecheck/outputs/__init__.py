"""A report in, text out: one module for each format."""
