"""The file systems that jobs need are mounted and answer."""
