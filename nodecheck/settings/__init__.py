"""The optional settings files."""
