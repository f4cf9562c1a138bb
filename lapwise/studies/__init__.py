"""Work that trains and then measures."""
