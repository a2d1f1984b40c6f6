"""GPUs: first a survey that loads no driver, then each driver in a child of its own."""
