"""The systems that a brain is dropped into."""
