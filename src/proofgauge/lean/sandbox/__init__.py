"""Running a program with no rights, and measuring it from outside."""
