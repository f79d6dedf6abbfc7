"""What callers reach: the ports, gRPC, REST and the metrics page."""
