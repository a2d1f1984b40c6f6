"""All that changes something on the node or in the pool. Each runs in a child, as a probe does."""
