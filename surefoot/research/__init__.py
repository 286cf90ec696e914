"""Cited reports under a budget: plan, run the agent on each part, write, and check citations."""
