"""What is being optimized: a server, a Python function or a command."""
