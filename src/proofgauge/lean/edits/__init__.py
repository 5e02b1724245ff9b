"""Edit tasks: their check, their judge, and the tools of an agent."""
