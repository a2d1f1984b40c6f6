"""The GPUs are there and healthy, and HTCondor and its jobs can see them."""

ORDER = """
    driver cards fabric ecc remap slowdown xid cuda amd opencl discovery environment context kernel
"""
