"""Tables, figures and computed sentences for the chapters."""
