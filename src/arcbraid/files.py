"""Reading text files, and writing files and folders all at once or not at all."""
