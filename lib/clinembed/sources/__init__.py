"""Where data and public models come from, and readers for the files."""
