"""Reading a user's code: whether it has changed, and how it travels to the workers."""
