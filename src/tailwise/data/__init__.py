"""Users' containers to blocks of rows, and back."""
