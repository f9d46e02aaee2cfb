"""Found as `clinembed.presentation.NAME`."""
