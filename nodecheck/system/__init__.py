"""The operating system: files, programs, permissions and stored state."""
