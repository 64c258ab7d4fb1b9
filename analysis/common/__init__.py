"""Array types, optional libraries and progress bars, which every analysis may use."""
