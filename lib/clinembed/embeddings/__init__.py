"""Text representations: static vectors and contextual encoders."""
