"""ExampleGen: spans of rows in, an Examples artifact out."""
