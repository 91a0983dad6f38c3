"""`validate-tagger`: does a tagger's tag behave as a dialect's should?"""
