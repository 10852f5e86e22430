"""Files: images, models, results, palettes and tables."""
