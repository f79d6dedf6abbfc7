"""Statistics, the schema, anomalies and drift, on TFDV."""
