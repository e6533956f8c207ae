import socket
import sys

import pytest

from smallclass.serving.launch import reserve_port


@pytest.mark.skipif(sys.platform != "linux", reason="other kernels allocate ports differently")
def test_a_reserved_port_is_available_to_a_server_and_to_no_other_socket():
    address = ("127.0.0.1", reserve_port())
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(address)
    with socket.create_server(address) as listener:
        assert listener.getsockname() == address
