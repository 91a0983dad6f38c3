"""Anyone's Spark ML or Spark NLP pipeline."""
