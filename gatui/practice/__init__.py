"""The overfit problem, and a loopback server for it."""
