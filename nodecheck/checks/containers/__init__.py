"""The container runtimes that the node advertises still work."""

ORDER = "apptainer docker userns"
