"""Hugging Face datasets: a row for each image, in `metadata.jsonl` or in Parquet files."""
