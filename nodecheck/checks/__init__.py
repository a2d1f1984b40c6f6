"""Facts in, findings out. No I/O. Every module here is found without a list to edit."""
