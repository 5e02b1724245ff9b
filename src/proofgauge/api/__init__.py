"""The public names, and one function for each job that is not one language's own."""
