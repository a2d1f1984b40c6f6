"""What everything else speaks of: findings, reports, requests, settings, checks and probes."""
