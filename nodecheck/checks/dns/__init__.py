"""The names that matter resolve, both ways. Nothing here blocks: DNS fails for a whole pool."""

ORDER = "servers own peers hosts"
