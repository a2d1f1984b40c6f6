"""Sends the test job."""
