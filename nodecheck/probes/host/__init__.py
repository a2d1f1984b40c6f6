"""The host itself: accounts, hardware, folders, mounts and runtimes."""
