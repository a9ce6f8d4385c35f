"""From a source of labelled images to split arrays. None of it needs torch."""
