"""Found as `clinembed.study.NAME`."""
