"""The model server: versions on disk, batching, and the gRPC and REST APIs."""
