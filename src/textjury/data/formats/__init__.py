"""One module a format, and what several of them share: blocks of text, and the header of a table."""
