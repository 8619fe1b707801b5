"""One file for each command of `tapereader`."""
