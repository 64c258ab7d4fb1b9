"""Each built-in paradigm's models, measures, figures, published analyses and GLM files."""
