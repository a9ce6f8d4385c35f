"""What `import mocnn` gives Python programs, and what the commands call to use a model."""
