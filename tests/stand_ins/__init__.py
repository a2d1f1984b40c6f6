"""Stand-ins for hardware and programs that the test hosts lack."""
