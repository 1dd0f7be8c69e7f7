"""Code that several plugins need. It registers nothing."""
