"""The open data sets and public models: where they lie, and how they are fetched."""
