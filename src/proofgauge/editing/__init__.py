"""Edit tasks: patches, snapshots of commits, the check of an edit, its judge, and an agent."""
