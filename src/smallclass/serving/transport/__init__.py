"""HTTP and gRPC handling, authentication, limits and errors."""
