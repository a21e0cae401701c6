"""Reading the files and tables that users have, and writing results."""
