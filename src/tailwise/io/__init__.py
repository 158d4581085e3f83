"""Tables, fields and models in files."""
