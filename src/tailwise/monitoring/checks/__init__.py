"""The checks of a monitor, one to a file. `base.Check` says what each must do."""
