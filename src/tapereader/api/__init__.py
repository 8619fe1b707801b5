"""What `import tapereader` offers. It runs the stages' own code, with no DVC and no folder."""
