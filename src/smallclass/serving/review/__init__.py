"""Send held answers to a review queue."""
