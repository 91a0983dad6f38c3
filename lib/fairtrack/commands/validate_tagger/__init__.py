"""`validate-tagger`: are a dialect's known features commoner in what is tagged so?"""
