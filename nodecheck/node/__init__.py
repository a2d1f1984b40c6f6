"""Each way that nodecheck runs: it gathers facts, asks for the verdict, and delivers it."""
