"""Statistics, the schema, anomalies and drift, on TFDV."""

# TFDV 1.16 imports a module that tfx-bsl 1.21 lacks, and importing TFX puts one in its place.
# A Beam worker meets these modules first.
import tfx  # noqa: F401
