"""The commands, their options and their help. What does the work is imported only when it runs."""
