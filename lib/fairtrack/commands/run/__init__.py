"""`run`: a study's stages, from posts to saved models."""
