"""Users' files: one reader (`reader`), finding texts and labels in what it read, and one writer (`writer`)."""
