"""The gRPC interface. `make protos` generates the stubs from the .proto files beside them."""

from smallclass.v1 import augment_pb2, classify_pb2, logs_pb2, rank_pb2

__all__ = ["augment_pb2", "classify_pb2", "logs_pb2", "rank_pb2"]
